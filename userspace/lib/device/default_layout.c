// SPDX-License-Identifier: MIT
/* The layout to decode with when the caller names none. */
#include <stdio.h>

#include "base/text.h"
#include "environment.h"

#define SYSFS "/sys/class/snowflake/snowflake/"

/* -1 if it cannot be read. */
static int64_t read_sysfs(const char *path)
{
	FILE *file = fopen(path, "re");
	char line[32];
	struct span span = { line, line + (file ? fread(line, 1, sizeof(line), file) : 0) };
	int64_t value;

	if (file)
		fclose(file);
	return snowflake_span_number(&span, &value) ? value : -1;
}

/* A container may have the node without sysfs, or sysfs without the node. */
static bool read_source(struct snowflake_info *info)
{
	struct snowflake *sf;
	int err = snowflake_open(&sf, 0) ?: snowflake_get_info(sf, info, sizeof(*info));

	snowflake_close(sf);
	if (!err || snowflake_source_kind(NULL) != SNOWFLAKE_SOURCE_DEVICE)
		return !err;
	/* No layout has an epoch of -1, or a width of 255. */
	*info = (struct snowflake_info){
		.epoch_ms = read_sysfs(SYSFS "epoch_ms"),
		.time_bits = read_sysfs(SYSFS "time_bits"),
		.dc_bits = read_sysfs(SYSFS "dc_bits"),
		.worker_bits = read_sysfs(SYSFS "worker_bits"),
		.seq_bits = read_sysfs(SYSFS "seq_bits"),
	};
	return true;
}

int snowflake_default_layout(struct snowflake_layout *layout)
{
	int named = snowflake_named_layout(layout, NULL);
	struct snowflake_info info;

	if (named)
		return named < 0 ? named : 2;
	/* That is the layout of local, and opening it would make its file. */
	if (snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_LOCAL)
		return 1;
	return read_source(&info) && !snowflake_layout_from_info(&info, layout);
}
