// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timex.h>
#include <unistd.h>

#include "device.h"

static void start_shm(const char *params)
{
	char layout[64] = "twitter", others[128] = "", *rest = strdupa(params), *word;

	while ((word = strsep(&rest, " "))) {
		if (!strncmp(word, "seq_bits=", 9))
			snprintf(layout, sizeof(layout), "41,5,5,%s@1288834974657", word + 9);
		else if (!strstr(SLOT, word))
			strcat(strcat(others, " "), word);
	}
	unlink(SHM_FILE);
	setenv("SNOWFLAKE_DEVICE", "shm:" SHM_FILE, 1);
	setenv("SNOWFLAKE_LAYOUT", layout, 1);
	setenv("SNOWFLAKE_PARAMETERS", others, 1);
	snowflake_close(open_handle(SNOWFLAKE_ADMIN));
	unsetenv("SNOWFLAKE_LAYOUT");
	unsetenv("SNOWFLAKE_PARAMETERS");
	if (strstr(params, SLOT))
		grant(4, 0, SNOWFLAKE_NO_END, 0);
}

void start_source(bool shm, const char *params)
{
	unsetenv("SNOWFLAKE_DEVICE");
	if (shm)
		start_shm(params);
	else
		guest_load(params);
}

void set_parameter(const char *name, unsigned int value)
{
	char text[128];
	FILE *file;

	if (snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_SHM) {
		snprintf(text, sizeof(text), "%s=%u", name, value);
		setenv("SNOWFLAKE_PARAMETERS", text, 1);
		snowflake_close(open_handle(SNOWFLAKE_ADMIN));
		unsetenv("SNOWFLAKE_PARAMETERS");
		return;
	}
	snprintf(text, sizeof(text), "/sys/module/snowflake/parameters/%s", name);
	file = fopen(text, "w");
	must(file && fprintf(file, "%u", value) > 0 && !fclose(file));
}

void step_clock(int seconds)
{
	struct timex step = { .modes = ADJ_SETOFFSET, .time.tv_sec = seconds };

	must(adjtimex(&step) >= 0);
}
