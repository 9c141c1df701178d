// SPDX-License-Identifier: MIT
/* SNOWFLAKE_DEVICE and SNOWFLAKE_LAYOUT. A set-uid program ignores both. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "environment.h"

const char *snowflake_device_path(void)
{
	const char *path = secure_getenv("SNOWFLAKE_DEVICE");

	return path && *path ? path : "/dev/snowflake";
}

enum snowflake_source snowflake_source_kind(const char *name)
{
	struct span span = span_of(name ?: snowflake_device_path());

	if (!strcmp(span.at, "local"))
		return SNOWFLAKE_SOURCE_LOCAL;
	if (!strncmp(span.at, SHM_PREFIX, strlen(SHM_PREFIX)))
		return SNOWFLAKE_SOURCE_SHM;
	snowflake_span_take(&span, "loan+");
	if (snowflake_span_take(&span, "http://") || snowflake_span_take(&span, "https://"))
		return SNOWFLAKE_SOURCE_HTTP;
	return SNOWFLAKE_SOURCE_DEVICE;
}

int snowflake_named_layout(struct snowflake_layout *layout, struct snowflake_cause *cause)
{
	const char *text = secure_getenv("SNOWFLAKE_LAYOUT"), *epoch;
	struct snowflake_cause inner;

	snowflake_parse_layout("twitter", layout, NULL);
	if (!text || !*text)
		return 0;
	epoch = strchr(text, '@');
	if (epoch && strcasestr(epoch, "now"))
		return refuse(cause, EINVAL,
			      "SNOWFLAKE_LAYOUT: 'now' would give each process another epoch");
	if (snowflake_parse_layout(text, layout, &inner))
		return refuse(cause, EINVAL, "SNOWFLAKE_LAYOUT: %s", inner.text);
	return 1;
}
