/* SPDX-License-Identifier: MIT */
/* What every header needs: the basic types, and a frame that exports its C functions. */
#ifndef LIBSNOWFLAKE_API_H
#define LIBSNOWFLAKE_API_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#ifdef __cplusplus
#define LIBSNOWFLAKE_BEGIN extern "C" { _Pragma("GCC visibility push(default)")
#define LIBSNOWFLAKE_END _Pragma("GCC visibility pop") }
#else
#define LIBSNOWFLAKE_BEGIN _Pragma("GCC visibility push(default)")
#define LIBSNOWFLAKE_END _Pragma("GCC visibility pop")
#endif
/* clang-format on */

/* Spares a call into the shared library one jump, where the compiler can. */
#if defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__)
#define LIBSNOWFLAKE_HOT __attribute__((__noplt__))
#else
#define LIBSNOWFLAKE_HOT
#endif

#endif /* LIBSNOWFLAKE_API_H */
