// SPDX-License-Identifier: MIT
/* GET /healthz and GET /status */
#include <stdlib.h>
#include <string.h>

#include "common/advice.h"
#include "httpd/server/access.h"
#include "httpd/server/device.h"
#include "handlers.h"
#include "refusal.h"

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

static json_t *grant_json(const struct snowflake_info *info)
{
	if (!has_grant(info))
		return NULL;
	return json_pack("{s:I,s:I,s:s?}", "dc", (json_int_t)info->dc, "worker",
			 (json_int_t)info->worker, "ends",
			 grant_has_end(info) ? TIME_TEXT(info->not_after_ms) : NULL);
}

static json_t *refusals_json(const struct snowflake_stats *stats)
{
	return json_pack("{s:I,s:I,s:I,s:I,s:I}", "cloned", (json_int_t)stats->refused_cloned,
			 "unconfigured", (json_int_t)stats->refused_unconfigured, "out_of_range",
			 (json_int_t)stats->refused_out_of_range, "expired",
			 (json_int_t)stats->refused_expired, "clock_behind",
			 (json_int_t)stats->refused_clock_behind);
}

static json_t *device_json(const struct snowflake_info *info, const struct snowflake_stats *stats)
{
	bool behind = info->state == SNOWFLAKE_STATE_CLOCK_BEHIND;
	json_int_t ahead_ms = info->flags & SNOWFLAKE_INFO_AHEAD ? info->last_ms - info->now_ms : 0;
	struct snowflake_layout layout;

	if (snowflake_layout_from_info(info, &layout))
		return NULL;
	return json_pack("{s:s,s:s,s:s,s:o?,s:I,s:s?,s:I,s:I,s:I,s:I,s:o}", "now",
			 TIME_TEXT(info->now_ms), "layout", layout.name, "time_field_ends",
			 TIME_TEXT(info->end_ms), "grant", grant_json(info), "behind_ms",
			 (json_int_t)(behind ? info->resume_ms - info->now_ms : 0), "resumes",
			 behind ? TIME_TEXT(info->resume_ms) : NULL, "ahead_ms", ahead_ms,
			 "ids_issued", (json_int_t)stats->ids_issued, "clock_rollbacks",
			 (json_int_t)stats->clock_rollbacks, "sequence_overflows",
			 (json_int_t)stats->sequence_overflows, "refusals", refusals_json(stats));
}

static json_t *warnings_json(const struct snowflake_info *info)
{
	struct advice warnings[MAX_WARNINGS];
	size_t count = info ? explain_warnings(info, warnings) : 0;
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_pack("{s:o,s:o}", "problem",
						      message_json(warnings[i].problem), "remedy",
						      message_json(warnings[i].remedy)));
	return list;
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
	static const char *const sources[] = {
		[SNOWFLAKE_SOURCE_DEVICE] = "device",
		[SNOWFLAKE_SOURCE_SHM] = "shm",
		[SNOWFLAKE_SOURCE_LOCAL] = "local",
		[SNOWFLAKE_SOURCE_HTTP] = "http",
	};
	struct snapshot now;
	int err = device_snapshot(&now);
	const struct snowflake_info *known = err ? NULL : &now.info;
	struct advice advice;
	json_t *body;

	if (known) {
		err = refusal_errno(known);
		explain_state(known, &advice);
	} else {
		explain_open(err, 0, &advice);
	}
	body = json_pack("{s:s,s:s?,s:o?,s:o?,s:s,s:o,s:o?,s:b,s:o}", "state",
			 known ? snowflake_state_name(known->state) : "no_device", "cause",
			 err ? refusal_cause(err, known) : NULL, "problem",
			 *advice.problem ? message_json(advice.problem) : NULL, "remedy",
			 *advice.remedy ? message_json(advice.remedy) : NULL, "source",
			 sources[snowflake_source_kind(NULL)], "warnings", warnings_json(known),
			 "device", known ? device_json(known, &now.stats) : NULL, "token_required",
			 access_needs_token(), "decoder", names_json());
	return reply(request, MHD_HTTP_OK, response_json(body));
}
