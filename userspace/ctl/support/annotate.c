// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "annotate.h"
#include "common/find.h"
#include "common/util.h"
#include "fields.h"

static void annotate_piece(const struct decoder *decoder, const char *text, size_t length,
			   void (*instead)(const struct snowflake_decoded *id))
{
	struct snowflake_decoded id;
	struct found found = { 0 };
	size_t copied = 0;

	while (find_next(decoder, text, length, &found)) {
		if (decoder_decode(decoder, &found.bits, &id, NULL) ||
		    id.unix_ms == SNOWFLAKE_NO_TIME)
			continue;
		if (instead) {
			instead(&id);
			continue;
		}
		fwrite(text + copied, 1, found.end - copied, stdout);
		copied = found.end;
		printf(" [%s", TIME_TEXT(id.unix_ms));
		print_fields(&id, 1U << SNOWFLAKE_ROLE_SLOT, false);
		putchar(']');
	}
	if (!instead)
		fwrite(text + copied, 1, length - copied, stdout);
}

int annotate(const struct decoder *decoder, struct stream *stream,
	     void (*instead)(const struct snowflake_decoded *id))
{
	static char text[STREAM_CHUNK + sizeof(stream->converted)];
	size_t held = 0;

	/* Not by lines, which may have any length, and whose ends must come through as they are. */
	while (snowflake_stream_fill(stream)) {
		size_t length = held + span_length(stream->ready), cut = length;

		memcpy(text + held, stream->ready.at, span_length(stream->ready));
		while (cut && !find_may_cut_after(text[cut - 1]))
			cut--;
		if (length - cut > STREAM_CHUNK)
			cut = length;
		annotate_piece(decoder, text, cut, instead);
		held = length - cut;
		memmove(text, text + cut, held);
	}
	annotate_piece(decoder, text, held, instead);
	snowflake_stream_close(stream);
	return stream->err;
}
