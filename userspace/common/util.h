/* SPDX-License-Identifier: MIT */
#ifndef COMMON_UTIL_H
#define COMMON_UTIL_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <libsnowflake.h>

#define ARRAY_SIZE(array)   (sizeof(array) / sizeof(*(array)))
#define UNUSED		    __attribute__((unused))
#define __printf(text, arg) __attribute__((format(printf, text, arg)))

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct short_scratch {
	char text[64];
};

struct scratch {
	char text[1024];
};

/* Strings that last until the end of the enclosing block. */
#define SCRATCH		  ((&(struct short_scratch){ "" })->text)
#define TIME_TEXT(ms)	  snowflake_format_time(ms, SCRATCH)
#define DURATION_TEXT(ms) snowflake_format_duration(ms, SCRATCH)
#define TEXT(...)	  format_scratch(&(struct scratch){ "" }, __VA_ARGS__)

/* In a function whose last named parameter is @format: prints the arguments into the array @text. */
#define FORMAT_INTO(text, format)                                 \
	do {                                                      \
		va_list arguments;                                \
		va_start(arguments, format);                      \
		vsnprintf(text, sizeof(text), format, arguments); \
		va_end(arguments);                                \
	} while (0)

static inline __printf(2, 3) char *format_scratch(struct scratch *to, const char *format, ...)
{
	FORMAT_INTO(to->text, format);
	return to->text;
}

static inline int64_t min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

#endif /* COMMON_UTIL_H */
