// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "common/log.h"
#include "progress.h"

#define REDRAW_MS 100

static int64_t drawn_ms;
static int width;

void show_progress(const char *format, ...)
{
	int64_t now = monotonic_ms();
	char text[80];

	if (drawn_ms && now - drawn_ms < REDRAW_MS)
		return;
	drawn_ms = now;
	if (!isatty(STDERR_FILENO))
		return;
	log_before_line = clear_progress;
	FORMAT_INTO(text, format);
	width = fprintf(stderr, "\r%-*s", width, text) - 1;
}

void clear_progress(void)
{
	if (width > 0)
		fprintf(stderr, "\r%*s\r", width, "");
	width = 0;
}
