// SPDX-License-Identifier: MIT
/* Messages, and making sure that output was written. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "ctl/ctl.h"

/* Every byte may be escaped, and take four. */
#define QUOTE_MAX ((QUOTE_SIZE - sizeof("'...'")) / 4)

__attribute__((format(printf, 1, 0))) static void vcomplain(const char *format, va_list args)
{
	char text[2048];

	vsnprintf(text, sizeof(text), format, args);
	/* File names come through here too. */
	for (char *at = text; *at; at++)
		if ((unsigned char)*at < ' ' || *at == 0x7f)
			*at = '?';
	clear_progress();
	fprintf(stderr, "snowflakectl: %s\n", text);
}

void complain(const char *format, ...)
{
	va_list args;

	/* Keeps the order when both streams go to one place. */
	flush_output();
	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
}

void die(const char *format, ...)
{
	va_list args;

	flush_output();
	va_start(args, format);
	vcomplain(format, args);
	va_end(args);
	exit(EXIT_FAILURE);
}

static _Noreturn void output_lost(void)
{
	fprintf(stderr, "snowflakectl: cannot write the output: %s\n", strerror(errno ?: EIO));
	exit(EXIT_FAILURE);
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		output_lost();
}

void finish(int status)
{
	flush_output();
	/* NFS reports a full disk only on close. */
	if (fclose(stdout) && errno != EBADF)
		output_lost();
	exit(status);
}

char *quote(const char *text, size_t length, char buf[QUOTE_SIZE])
{
	char *at = buf;

	*at++ = '\'';
	for (size_t i = 0; i < length && i < QUOTE_MAX; i++) {
		unsigned char c = (unsigned char)text[i];

		if (c >= ' ' && c <= '~')
			*at++ = (char)c;
		else
			at += sprintf(at, "\\x%02x", c);
	}
	sprintf(at, "%s'", length > QUOTE_MAX ? "..." : "");
	return buf;
}

void print_row(const char *name, const char *format, ...)
{
	int width = printf("%s:", name);
	va_list args;

	printf("%*s", width < 12 ? 12 - width : 1, "");
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}
