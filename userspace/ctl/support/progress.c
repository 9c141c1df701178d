// SPDX-License-Identifier: MIT
/* One line on a terminal that is rewritten while a long job runs. */
#include <stdarg.h>
#include <unistd.h>

#include "ctl/ctl.h"

#define REDRAW_MS 100

static int64_t drawn_ms;
static int width;

void show_progress(const char *format, ...)
{
	int64_t now = snowflake_now_ms();
	char text[80];
	va_list args;

	if (imaxabs(now - drawn_ms) < REDRAW_MS)
		return;
	drawn_ms = now;
	if (!isatty(STDERR_FILENO))
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	width = fprintf(stderr, "\r%-*s", width, text) - 1;
}

void clear_progress(void)
{
	if (width > 0)
		fprintf(stderr, "\r%*s\r", width, "");
	width = 0;
}
