// SPDX-License-Identifier: MIT
/* Times and durations as text. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "libsnowflake/times.h"

#define SECOND	   INT64_C(1000)
#define MINUTE	   (60 * SECOND)
#define HOUR	   (60 * MINUTE)
#define DAY	   (24 * HOUR)
#define YEAR	   (365 * DAY + 6 * HOUR)
#define YEAR_10000 INT64_C(253402300800000)

#define FORMS "write 2026-03-01T09:30:00Z, 2026-03-01, Unix milliseconds or now"

int64_t snowflake_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

static int64_t since_midnight(int64_t unix_ms)
{
	return (unix_ms % DAY + DAY) % DAY;
}

/*
 * libc is asked only for dates, and at noon: under a TZ that counts leap seconds, such as
 * "right/UTC", even timegm() and gmtime_r() are some seconds off.
 */
static bool date_to_ms(int64_t year, int64_t month, int64_t day, int64_t *ms)
{
	struct tm date = {
		.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day, .tm_hour = 12
	};

	*ms = timegm(&date) * SECOND;
	*ms -= since_midnight(*ms);
	/* timegm() turns February 30 into a day of March. */
	return date.tm_mon == month - 1 && date.tm_mday == day;
}

static bool take_digits(struct span *span, size_t count, int64_t *value)
{
	struct span digits = *span;

	if (span_length(digits) < count)
		return false;
	digits.end = digits.at + count;
	if (snowflake_span_number(&digits, value) != count)
		return false;
	span->at = digits.at;
	return true;
}

static bool take_fraction(struct span *span, int64_t *ms)
{
	*ms = 0;
	if (!snowflake_span_take(span, ".") && !snowflake_span_take(span, ","))
		return true;
	if (span->at == span->end || !is_digit(*span->at))
		return false;
	for (int64_t unit = 100; span->at < span->end && is_digit(*span->at); unit /= 10)
		*ms += unit * (*span->at++ - '0');
	return true;
}

static bool take_time_of_day(struct span *span, int64_t *ms)
{
	int64_t hour, minute, second = 0, fraction = 0;

	if (!take_digits(span, 2, &hour) || !snowflake_span_take(span, ":") ||
	    !take_digits(span, 2, &minute))
		return false;
	if (snowflake_span_take(span, ":") &&
	    !(take_digits(span, 2, &second) && take_fraction(span, &fraction)))
		return false;
	*ms = hour * HOUR + minute * MINUTE + second * SECOND + fraction;
	return hour < 24 && minute < 60 && second <= 60;
}

static bool parse_zone(struct span span, int64_t *offset)
{
	int64_t hours, minutes = 0;
	bool west;

	*offset = 0;
	snowflake_span_take(&span, " ");
	if (snowflake_span_is(span, "Z") || snowflake_span_is(span, "UTC") ||
	    snowflake_span_is(span, "GMT"))
		return true;
	west = snowflake_span_take(&span, "-");
	if (!(west || snowflake_span_take(&span, "+")) || !take_digits(&span, 2, &hours))
		return false;
	if ((snowflake_span_take(&span, ":") || span.at < span.end) &&
	    !take_digits(&span, 2, &minutes))
		return false;
	*offset = (hours * HOUR + minutes * MINUTE) * (west ? -1 : 1);
	return span.at == span.end && hours < 24 && minutes < 60;
}

static int parse_calendar(struct span span, int64_t date_at, int64_t *ms,
			  struct snowflake_cause *cause)
{
	int64_t year, month, day, time_of_day, offset;

	if (!take_digits(&span, 4, &year) || !snowflake_span_take(&span, "-") ||
	    !take_digits(&span, 2, &month) || !snowflake_span_take(&span, "-") ||
	    !take_digits(&span, 2, &day))
		return refuse(cause, EINVAL, "not a time, or an ambiguous one; " FORMS);
	if (!date_to_ms(year, month, day, ms))
		return refuse(cause, EINVAL, "there is no such date; the order is year-month-day");
	if (span.at == span.end) {
		*ms += date_at;
		return 0;
	}
	if (!(snowflake_span_take(&span, "T") || snowflake_span_take(&span, " ")) ||
	    !take_time_of_day(&span, &time_of_day))
		return refuse(cause, EINVAL, "not a time of day; write T09:30:00Z after the date");
	if (span.at == span.end)
		return refuse(cause, EINVAL,
			      "the time has no zone; add Z for UTC, or an offset such as +01:00");
	if (!parse_zone(span, &offset))
		return refuse(cause, EINVAL,
			      "unknown time zone; write Z for UTC, or an offset such as +01:00");
	*ms += time_of_day - offset;
	return 0;
}

static int check_milliseconds(int64_t number, size_t digits, struct snowflake_cause *cause)
{
	int64_t year = number / 100000000, ms;

	if (!number)
		return 0;
	if (digits == 9 || digits == 10)
		return refuse(cause, EINVAL,
			      "this looks like Unix seconds; write @%" PRId64 " or %" PRId64 "000",
			      number, number);
	if (digits == 12 && year >= 1970 && year < 2200 &&
	    date_to_ms(year, number / 1000000 % 100, number / 10000 % 100, &ms))
		return refuse(cause, EINVAL, "this could be a date or Unix milliseconds; " FORMS);
	if (digits != 12 && digits != 13)
		return refuse(cause, EINVAL,
			      "Unix milliseconds have 12 or 13 digits, not %zu; " FORMS, digits);
	return 0;
}

static int parse_duration(struct span span, int64_t *ms, struct snowflake_cause *cause)
{
	static const struct {
		const char *name;
		int64_t ms;
	} units[] = { { "ms", 1 },     { "s", SECOND }, { "min", MINUTE },
		      { "m", MINUTE }, { "h", HOUR },	{ "d", DAY } };
	int64_t total = 0, number;

	do {
		size_t digits = snowflake_span_number(&span, &number), i = 0;

		snowflake_span_take(&span, " ");
		/* "1M" may mean a month. */
		if (span.at == span.end || *span.at == 'M')
			digits = 0;
		while (i < ARRAY_SIZE(units) && !snowflake_span_take(&span, units[i].name))
			i++;
		if (!digits || i == ARRAY_SIZE(units))
			return refuse(
				cause, EINVAL,
				"a duration is a whole number and ms, s, m, h or d, as in 10s");
		if (number == INT64_MAX || __builtin_mul_overflow(number, units[i].ms, &number) ||
		    __builtin_add_overflow(total, number, &total))
			return refuse(cause, EOVERFLOW, "the duration is too long");
		snowflake_span_take(&span, " ");
	} while (span.at < span.end);
	*ms = total;
	return 0;
}

int snowflake_parse_duration(const char *text, int64_t *ms, struct snowflake_cause *cause)
{
	return parse_duration(snowflake_span_trim(text, strlen(text)), ms, cause);
}

static int parse_after_now(struct span span, int64_t *ms, struct snowflake_cause *cause)
{
	bool past = snowflake_span_take(&span, "-");
	int64_t distance = 0;

	if (past || snowflake_span_take(&span, "+")) {
		if (parse_duration(span, &distance, cause))
			return -EINVAL;
	} else if (span.at < span.end) {
		return refuse(cause, EINVAL, "not a time; write now, now-1h or now+30s");
	}
	if (distance > YEAR_10000)
		distance = YEAR_10000;
	*ms = snowflake_now_ms() + (past ? -distance : distance);
	return 0;
}

static int parse_seconds(struct span span, int64_t *ms, struct snowflake_cause *cause)
{
	int64_t seconds, fraction;
	size_t digits = snowflake_span_number(&span, &seconds);

	if (!digits || digits > 10 || !take_fraction(&span, &fraction) || span.at < span.end)
		return refuse(cause, EINVAL, "@ takes Unix seconds, of at most 10 digits");
	*ms = seconds * SECOND + fraction;
	return 0;
}

static int parse_time(const char *text, int64_t date_at, int64_t *unix_ms,
		      struct snowflake_cause *cause)
{
	struct span span = snowflake_span_trim(text, strlen(text)), rest = span;
	int64_t ms;
	size_t digits = snowflake_span_number(&rest, &ms);
	int err;

	if (digits && rest.at == rest.end)
		err = check_milliseconds(ms, digits, cause);
	else if (snowflake_span_take(&span, "now"))
		err = parse_after_now(span, &ms, cause);
	else if (snowflake_span_take(&span, "@"))
		err = parse_seconds(span, &ms, cause);
	else
		err = parse_calendar(span, date_at, &ms, cause);
	if (err)
		return err;
	if (ms < 0 || ms >= YEAR_10000)
		return refuse(cause, EINVAL, "the time is outside the years 1970 to 9999");
	*unix_ms = ms;
	return 0;
}

int snowflake_parse_time(const char *text, int64_t *unix_ms, struct snowflake_cause *cause)
{
	return parse_time(text, 0, unix_ms, cause);
}

int snowflake_parse_end_time(const char *text, int64_t *unix_ms, struct snowflake_cause *cause)
{
	return parse_time(text, DAY - 1, unix_ms, cause);
}

char *snowflake_format_time(int64_t unix_ms, char buf[SNOWFLAKE_TIME_SIZE])
{
	int64_t ms = since_midnight(unix_ms), day = unix_ms / DAY - (unix_ms % DAY < 0);
	time_t noon = day * (DAY / SECOND) + DAY / SECOND / 2;
	struct tm date = { 0 };
	int year, length;

	gmtime_r(&noon, &date);
	year = date.tm_year + 1900;
	length = snprintf(buf, SNOWFLAKE_TIME_SIZE, year < 0 || year > 9999 ? "%+07d" : "%04d",
			  year);
	snprintf(buf + length, SNOWFLAKE_TIME_SIZE - (size_t)length,
		 "-%02d-%02dT%02d:%02d:%02d.%03dZ", date.tm_mon + 1, date.tm_mday, (int)(ms / HOUR),
		 (int)(ms / MINUTE % 60), (int)(ms / SECOND % 60), (int)(ms % SECOND));
	return buf;
}

char *snowflake_format_duration(int64_t ms, char buf[SNOWFLAKE_TIME_SIZE])
{
	static const struct {
		const char *name;
		uint64_t ms;
	} units[] = {
		{ "y", YEAR }, { "d", DAY }, { "h", HOUR }, { "min", MINUTE }, { "s", SECOND }
	};
	uint64_t size = ms < 0 ? -(uint64_t)ms : (uint64_t)ms;
	const char *sign = ms < 0 ? "-" : "";
	unsigned int major, minor;
	size_t i = 0;

	if (size < SECOND) {
		snprintf(buf, SNOWFLAKE_TIME_SIZE, "%d ms", (int)ms);
		return buf;
	}
	if (size < MINUTE) {
		snprintf(buf, SNOWFLAKE_TIME_SIZE, "%s%d.%d s", sign, (int)(size / SECOND),
			 (int)(size / 100 % 10));
		return buf;
	}
	while (size < units[i].ms)
		i++;
	major = (unsigned int)(size / units[i].ms);
	minor = (unsigned int)(size % units[i].ms / units[i + 1].ms);
	if (minor)
		snprintf(buf, SNOWFLAKE_TIME_SIZE, "%s%u %s %u %s", sign, major, units[i].name,
			 minor, units[i + 1].name);
	else
		snprintf(buf, SNOWFLAKE_TIME_SIZE, "%s%u %s", sign, major, units[i].name);
	return buf;
}
