/* SPDX-License-Identifier: MIT */
/* What stands around the declarations of each header: it exports them, with C's linkage. */
#ifndef LIBSNOWFLAKE_API_H
#define LIBSNOWFLAKE_API_H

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
