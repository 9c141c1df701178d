// SPDX-License-Identifier: MIT
/* The layout to decode with when the caller names none. */
#include <stdio.h>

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
static bool read_module(struct snowflake_info *info)
{
	int64_t epoch, time, dc, worker, seq;
	struct snowflake *sf;
	int err = snowflake_open(&sf, 0);

	if (!err)
		err = snowflake_get_info(sf, info, sizeof(*info));
	snowflake_close(sf);
	if (!err)
		return true;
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
	struct snowflake_info info;

	if (read_module(&info) && !snowflake_layout_from_info(&info, layout))
		return 1;
	snowflake_parse_layout(snowflake_layout_name(0), layout, NULL);
	return 0;
}
