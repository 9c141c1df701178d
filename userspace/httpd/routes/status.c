// SPDX-License-Identifier: MIT
/* GET /healthz and GET /status */
#include <stdlib.h>
#include <string.h>

#include "common/advice.h"
#include "common/version.h"
#include "httpd/server/device.h"
#include "httpd/server/options.h"
#include "routes.h"
#include "refusal.h"

enum MHD_Result route_healthz(struct request *request)
{
	static const char ready[] = "{\"state\": \"ready\"}\n";
	struct snowflake_info info;
	int err = device_info(&info);
	const struct snowflake_info *known = err ? NULL : &info;

	err = err ?: refusal_errno(&info);
	if (err)
		return reply(request, MHD_HTTP_SERVICE_UNAVAILABLE, refusal_response(err, known));
	return reply(request, MHD_HTTP_OK,
		     response_text("application/json", strdup(ready), strlen(ready)));
}

/* Takes over @value. NULL stands for null. */
static void put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value ?: json_null());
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
	struct snowflake_layout layout;
	json_t *device;

	if (snowflake_layout_from_info(info, &layout))
		return NULL;
	device = json_object();
	put(device, "now", json_string(TIME_TEXT(info->now_ms)));
	put(device, "layout", json_string(layout.name));
	put(device, "time_field_ends", json_string(TIME_TEXT(info->end_ms)));
	put(device, "grant", grant_json(info));
	put(device, "behind_ms", json_integer(behind ? info->resume_ms - info->now_ms : 0));
	put(device, "resumes", behind ? json_string(TIME_TEXT(info->resume_ms)) : NULL);
	put(device, "ahead_ms", json_integer(ahead_ms(info)));
	put(device, "ids_issued", json_integer(stats->ids_issued));
	put(device, "clock_rollbacks", json_integer(stats->clock_rollbacks));
	put(device, "sequence_overflows", json_integer(stats->sequence_overflows));
	put(device, "refusals", refusals_json(stats));
	return device;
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
	struct advice advice = known ? explain_state(known) : explain_open(err, 0);
	json_t *body = json_object();

	err = err ?: refusal_errno(known);
	put(body, "state", json_string(known ? snowflake_state_name(known->state) : "no_device"));
	put(body, "cause", err ? json_string(refusal_cause(err, known)) : NULL);
	put(body, "problem", *advice.problem ? message_json(advice.problem) : NULL);
	put(body, "remedy", *advice.remedy ? message_json(advice.remedy) : NULL);
	put(body, "source", json_string(sources[snowflake_source_kind(NULL)]));
	put(body, "warnings", warnings_json(known));
	put(body, "device", known ? device_json(known, &now.stats) : NULL);
	put(body, "loans", loans_status());
	put(body, "token_required", json_boolean(options.token_file));
	put(body, "decoder", names_json());
	put(body, "version", json_string(build_version));
	return reply(request, MHD_HTTP_OK, response_json(body));
}
