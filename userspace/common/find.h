/* SPDX-License-Identifier: MIT */
/* Ids inside other text: a URL, a mention, a sentence, a line of a log. */
#ifndef COMMON_FIND_H
#define COMMON_FIND_H

#include "decoder.h"

/* Below this are Unix milliseconds, ports and counts; ids pass it on their epoch's first day. */
#define SMALLEST_ID UINT64_C(100000000000000)

/* A whole word that is a ULID, a UUID with its hyphens, or a number of 15 digits or more. */
struct found {
	size_t start, end;
	struct id_bits bits;
	/* Set while the search is in a known site's URL. Keep it for the next piece of a text. */
	const char *site_layout;
};

/* Finds the next id after @found->end, which starts as 0. The time taken is linear in @length. */
bool find_next(const struct decoder *decoder, const char *text, size_t length, struct found *found);

/*
 * As decoder_parse(), but the id may stand in up to 64 KiB of other text. If there are several,
 * the cause names them.
 */
int find_one(const struct decoder *decoder, const char *text, size_t length, struct id_bits *bits,
	     struct snowflake_cause *cause);

/* As decoder_parse(), but the cause says so if @text is a URL or a sentence. */
int find_alone(const struct decoder *decoder, const char *text, size_t length, struct id_bits *bits,
	       struct snowflake_cause *cause);

/* Whether text can be cut after @c, and the pieces searched one by one. */
bool find_may_cut_after(char c);

#endif /* COMMON_FIND_H */
