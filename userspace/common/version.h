/* SPDX-License-Identifier: MIT */
#ifndef COMMON_VERSION_H
#define COMMON_VERSION_H

/* From scripts/version: SNOWFLAKE_VERSION, and unless it is a release, '+' and the commit. */
extern const char build_version[];

#endif /* COMMON_VERSION_H */
