/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The little that the core needs from its surroundings, in the kernel and in a program. */
#ifndef _SNOWFLAKE_CORE_ENV_H
#define _SNOWFLAKE_CORE_ENV_H

#include <linux/types.h>

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/math64.h>
#include <linux/stddef.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define likely(test)   __builtin_expect(!!(test), 1)
#define unlikely(test) __builtin_expect(!!(test), 0)

typedef __u8 u8;
typedef __u32 u32;
typedef __u64 u64;
typedef __s64 s64;
#endif

#define SF_NS_PER_MS 1000000

static inline s64 sf_div(u64 dividend, u32 divisor)
{
#ifdef __KERNEL__
	return div_u64(dividend, divisor);
#else
	return (s64)(dividend / divisor);
#endif
}

static inline s64 sf_ns_to_ms(s64 ns)
{
	return sf_div(ns, SF_NS_PER_MS);
}

static inline s64 sf_min(s64 a, s64 b)
{
	return a < b ? a : b;
}

static inline s64 sf_max(s64 a, s64 b)
{
	return a > b ? a : b;
}

#endif /* _SNOWFLAKE_CORE_ENV_H */
