/* SPDX-License-Identifier: MIT */
#ifndef COMMON_UTIL_H
#define COMMON_UTIL_H

#include <stddef.h>
#include <stdint.h>

#include <libsnowflake.h>

#define ARRAY_SIZE(array)   (sizeof(array) / sizeof(*(array)))
#define __printf(text, arg) __attribute__((format(printf, text, arg)))

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

struct scratch {
	char text[64];
};

/* Strings that last until the end of the enclosing block. */
#define SCRATCH		  ((&(struct scratch){ "" })->text)
#define TIME_TEXT(ms)	  snowflake_format_time(ms, SCRATCH)
#define DURATION_TEXT(ms) snowflake_format_duration(ms, SCRATCH)

static inline int64_t min64(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

#endif /* COMMON_UTIL_H */
