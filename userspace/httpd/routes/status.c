// SPDX-License-Identifier: MIT
/* GET /healthz and GET /status */
#include <stdlib.h>
#include <string.h>

#include "httpd/server/access.h"
#include "httpd/server/device.h"
#include "refusal.h"
#include "handlers.h"

enum MHD_Result route_healthz(struct request *request)
{
	static const char ready[] = "{\"state\": \"ready\"}\n";
	struct snowflake_info info;
	int err = device_info(&info);

	if (err)
		return reply(request, MHD_HTTP_SERVICE_UNAVAILABLE, refusal_response(err, NULL));
	err = refusal_errno(&info);
	if (err)
		return reply(request, MHD_HTTP_SERVICE_UNAVAILABLE, refusal_response(err, &info));
	return reply(request, MHD_HTTP_OK,
		     response_text("application/json", strdup(ready), strlen(ready)));
}

static json_t *time_json(int64_t unix_ms)
{
	char text[SNOWFLAKE_TIME_SIZE];

	return json_string(snowflake_format_time(unix_ms, text));
}

static json_t *grant_json(const struct snowflake_info *info)
{
	bool ends = info->not_after_ms != SNOWFLAKE_NO_END;

	if (!(info->flags & SNOWFLAKE_INFO_GRANTED))
		return NULL;
	return json_pack("{s:I,s:I,s:o?}", "dc", (json_int_t)info->dc, "worker",
			 (json_int_t)info->worker, "ends",
			 ends ? time_json(info->not_after_ms) : NULL);
}

static json_t *device_json(const struct snowflake_info *info)
{
	struct snowflake_layout layout;
	struct snowflake_stats stats;

	if (snowflake_layout_from_info(info, &layout) || device_stats(&stats))
		return NULL;
	return json_pack("{s:o,s:s,s:o,s:o?,s:I,s:I,s:I}", "now", time_json(info->now_ms), "layout",
			 layout.name, "time_field_ends", time_json(info->end_ms), "grant",
			 grant_json(info), "ids_issued", (json_int_t)stats.ids_issued,
			 "clock_rollbacks", (json_int_t)stats.clock_rollbacks, "sequence_overflows",
			 (json_int_t)stats.sequence_overflows);
}

static json_t *names_json(void)
{
	json_t *layouts = json_array(), *encodings = json_array();

	for (size_t i = 0; snowflake_layout_name(i); i++)
		json_array_append_new(layouts, json_string(snowflake_layout_name(i)));
	for (unsigned int i = 0; snowflake_encoding_name(i); i++)
		json_array_append_new(encodings, json_string(snowflake_encoding_name(i)));
	return json_pack("{s:o,s:o}", "layouts", layouts, "encodings", encodings);
}

enum MHD_Result route_status(struct request *request)
{
	struct snowflake_info info;
	int err = device_info(&info);
	const struct snowflake_info *known = err ? NULL : &info;
	json_t *body;

	if (known)
		err = refusal_errno(known);
	body = json_pack("{s:s,s:s?,s:o?,s:b,s:o}", "state",
			 known ? snowflake_state_name(known->state) : "no_device", "cause",
			 err ? refusal_cause(err, known) : NULL, "device",
			 known ? device_json(known) : NULL, "token_required", access_needs_token(),
			 "decoder", names_json());
	return reply(request, MHD_HTTP_OK, response_json(body));
}
