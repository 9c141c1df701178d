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

#endif /* LIBSNOWFLAKE_API_H */
