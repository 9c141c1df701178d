/* SPDX-License-Identifier: MIT */
/* Times and durations as text. No function here depends on the locale or time zone. */
#ifndef LIBSNOWFLAKE_TIMES_H
#define LIBSNOWFLAKE_TIMES_H

#include <libsnowflake/api.h>
#include <libsnowflake/cause.h>

LIBSNOWFLAKE_BEGIN

/* Holds any time or duration, with its NUL. */
#define SNOWFLAKE_TIME_SIZE 40

/* The wall clock in Unix milliseconds. */
int64_t snowflake_now_ms(void);

/*
 * Accepts, with blanks or quotes around it:
 *	2026-03-01T09:30:00.250+01:00	RFC 3339; also a space for T, no seconds,
 *					and the zones +01, +0100 and UTC
 *	2026-03-01			midnight UTC
 *	1772353800250			Unix milliseconds: 12 or 13 digits, or 0
 *	@1772353800			Unix seconds
 *	now, now-1h, now+30s
 * -EINVAL for anything else, which includes a time of day with no zone,
 * 01/03/2026, a number that looks like seconds or an id, and a time before 1970.
 */
int snowflake_parse_time(const char *text, int64_t *unix_ms, struct snowflake_cause *cause);

/* The same for the inclusive end of a range: a bare date gives its last millisecond. */
int snowflake_parse_end_time(const char *text, int64_t *unix_ms, struct snowflake_cause *cause);

/* Whole numbers, each with a unit of ms, s, m, h or d: "10s", "1h30m". -EINVAL, -EOVERFLOW. */
int snowflake_parse_duration(const char *text, int64_t *ms, struct snowflake_cause *cause);

/* "2026-03-01T08:30:00.250Z"; a year past 9999 reads "+010889". Returns @buf. */
char *snowflake_format_time(int64_t unix_ms, char buf[SNOWFLAKE_TIME_SIZE]);

/* For people, rounded down: "250 ms", "1.8 s", "3 min 20 s", "50 d 2 h". Returns @buf. */
char *snowflake_format_duration(int64_t ms, char buf[SNOWFLAKE_TIME_SIZE]);

LIBSNOWFLAKE_END

#endif /* LIBSNOWFLAKE_TIMES_H */
