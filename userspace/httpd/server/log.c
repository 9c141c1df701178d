// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include "clock.h"
#include "log.h"

#define LINES_PER_SEC 100

static unsigned long dropped;

__attribute__((format(printf, 1, 0))) static void emit(const char *format, va_list args)
{
	char line[1024];

	vsnprintf(line, sizeof(line), format, args);
	for (char *c = line; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	fprintf(stderr, "snowflake-httpd: %s\n", line);
}

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	emit(format, args);
	va_end(args);
}

void log_limited(const char *format, ...)
{
	static int64_t window_end_ns;
	static unsigned int lines;
	int64_t now = clock_ns();
	va_list args;

	if (now >= window_end_ns) {
		window_end_ns = now + NS_PER_SEC;
		lines = 0;
	}
	if (lines == LINES_PER_SEC) {
		dropped++;
		return;
	}
	lines++;
	va_start(args, format);
	emit(format, args);
	va_end(args);
}

void log_flush(void)
{
	if (dropped)
		log_line("%lu more refusals were not logged", dropped);
	dropped = 0;
}
