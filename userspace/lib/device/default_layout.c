// SPDX-License-Identifier: MIT
/* The layout to decode with when the caller names none. */
#include <stdio.h>

#include "environment.h"
#include "text/text.h"

static bool read_sysfs(const char *name, int64_t *value)
{
	char path[64], line[32] = "";
	struct span span;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/snowflake/snowflake/%s", name);
	file = fopen(path, "re");
	if (!file)
		return false;
	span = (struct span){ line, line + fread(line, 1, sizeof(line), file) };
	fclose(file);
	return snowflake_span_number(&span, value);
}

/* A container may have the node without sysfs, or sysfs without the node. */
static bool read_source(struct snowflake_info *info)
{
	int64_t epoch, time, dc, worker, seq;
	struct snowflake *sf;
	int err = snowflake_open(&sf, 0);

	if (!err)
		err = snowflake_get_info(sf, info, sizeof(*info));
	snowflake_close(sf);
	if (!err)
		return true;
	if (snowflake_source_kind(NULL) != SNOWFLAKE_SOURCE_DEVICE)
		return false;
	if (!read_sysfs("epoch_ms", &epoch) || !read_sysfs("time_bits", &time) ||
	    !read_sysfs("dc_bits", &dc) || !read_sysfs("worker_bits", &worker) ||
	    !read_sysfs("seq_bits", &seq))
		return false;
	*info = (struct snowflake_info){
		.epoch_ms = epoch,
		.time_bits = (uint8_t)time,
		.dc_bits = (uint8_t)dc,
		.worker_bits = (uint8_t)worker,
		.seq_bits = (uint8_t)seq,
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
