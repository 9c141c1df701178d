// SPDX-License-Identifier: MIT
/* GET /decode: what "snowflakectl decode" shows, as JSON. */
#include <string.h>

#include "base/fields.h"
#include "common/find.h"
#include "routes.h"

static const char *const roles[] = {
	[SNOWFLAKE_ROLE_UNUSED] = "unused", [SNOWFLAKE_ROLE_TIME] = "time",
	[SNOWFLAKE_ROLE_SLOT] = "slot",	    [SNOWFLAKE_ROLE_SEQUENCE] = "sequence",
	[SNOWFLAKE_ROLE_RANDOM] = "random", [SNOWFLAKE_ROLE_FORMAT] = "format",
	[SNOWFLAKE_ROLE_FOLDED] = "folded",
};

static json_t *field_json(const struct snowflake_decoded *decoded,
			  const struct snowflake_part *part)
{
	const struct snowflake_field *field = &part->field;
	char binary[129];

	return json_pack("{s:s,s:s,s:i,s:i,s:s,s:s}", "name", field->name, "role",
			 roles[field->role], "shift", field->shift, "bits", field->bits, "value",
			 part->text, "binary", field_binary(decoded, field, binary));
}

static json_t *readings_json(const struct reading *readings, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++) {
		const struct snowflake_decoded *decoded = &readings[i].decoded;

		if (decoded->bits == 64)
			json_array_append_new(list, json_pack("{s:s,s:I,s:s,s:b}", "layout",
							      decoded->layout, "unix_ms",
							      (json_int_t)decoded->unix_ms, "time",
							      TIME_TEXT(decoded->unix_ms),
							      "plausible", readings[i].plausible));
	}
	return list;
}

static json_t *decoded_json(const struct snowflake_decoded *decoded, const char *site_layout,
			    json_t *readings)
{
	bool timed = decoded->unix_ms != SNOWFLAKE_NO_TIME;
	json_t *fields = json_array();

	for (unsigned int i = 0; i < decoded->part_count; i++)
		json_array_append_new(fields, field_json(decoded, &decoded->parts[i]));
	return json_pack("{s:s,s:s,s:s?,s:i,s:o?,s:s?,s:o,s:o}", "id", decoded->text, "layout",
			 decoded->layout, "site_layout", site_layout, "bits", (int)decoded->bits,
			 "unix_ms", timed ? json_integer(decoded->unix_ms) : NULL, "time",
			 timed ? TIME_TEXT(decoded->unix_ms) : NULL, "fields", fields, "readings",
			 readings);
}

struct query {
	const char *mistake;
	const char *id, *layout, *encoding;
};

static enum MHD_Result take_argument(void *data, UNUSED enum MHD_ValueKind kind, const char *key,
				     UNUSED size_t key_size, const char *value, size_t size)
{
	struct query *query = data;
	const char **slot = !strcmp(key, "layout")   ? &query->layout :
			    !strcmp(key, "encoding") ? &query->encoding :
						       &query->id;

	if (slot == &query->id && strcmp(key, "id") != 0)
		query->mistake = "unknown parameter; they are id, layout and encoding";
	else if (*slot)
		query->mistake = "a parameter is given twice; decode one id at a time";
	else if (value && strlen(value) != size)
		query->mistake = "a parameter holds a zero byte";
	else
		*slot = value ?: "";
	return query->mistake ? MHD_NO : MHD_YES;
}

/* Whether @text holds a ULID or UUID. It leaves @decoder able to read that. */
static bool needs_no_layout(struct decoder *decoder, const char *text)
{
	struct id_bits bits;

	return !decoder_set_layout(decoder, "twitter", NULL) &&
	       !find_one(decoder, text, strlen(text), &bits, NULL) && bits.kind;
}

enum MHD_Result route_decode(struct request *request)
{
	struct decoder decoder = { .encoding = SNOWFLAKE_ENCODING_DEC };
	struct reading readings[MAX_READINGS];
	struct snowflake_decoded decoded;
	struct snowflake_cause cause;
	struct query query = {};
	struct id_bits bits;
	size_t count;

	MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, take_argument,
				    &query);
	if (query.mistake)
		return bad_request(request, "INVALID_REQUEST", query.mistake);
	if (!query.id)
		return bad_request(request, "INVALID_REQUEST", "name the id, as in /decode?id=123");
	if (query.encoding && snowflake_parse_encoding(query.encoding, &decoder.encoding, &cause))
		return bad_request(request, "INVALID_REQUEST", cause.text);
	if (decoder_set_layout(&decoder, query.layout, &cause) &&
	    !needs_no_layout(&decoder, query.id))
		return bad_request(request, "INVALID_LAYOUT", cause.text);
	if (find_one(&decoder, query.id, strlen(query.id), &bits, &cause) ||
	    decoder_decode(&decoder, &bits, &decoded, &cause))
		return bad_request(request, "INVALID_ID", cause.text);

	count = decoder_readings(&bits, readings);
	if (decoder.all && count)
		decoded = readings[0].decoded;
	return reply(request, MHD_HTTP_OK,
		     response_json(decoded_json(&decoded, bits.site_layout,
						readings_json(readings, count))));
}
