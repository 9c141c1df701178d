// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include "listing.h"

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
