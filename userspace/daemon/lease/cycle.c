// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cycle.h"

#define FIRST_RETRY_MS	   100
#define RACE_PAUSE_MS	   50
#define RACES_IN_ROW	   20
#define COMPLAINT_EVERY_MS 60000
#define RELEASE_ATTEMPTS   4

#define FORMAT_INTO(text, format)                            \
	do {                                                 \
		va_list args;                                \
		va_start(args, format);                      \
		vsnprintf(text, sizeof(text), format, args); \
		va_end(args);                                \
	} while (0)

void cycle_log(struct lease *lease, int priority, const char *format, ...)
{
	char text[LEASE_TEXT_SIZE];

	FORMAT_INTO(text, format);
	lease->settings.log(lease, priority, text);
}

static void complain(struct lease *lease, int priority, const char text[LEASE_TEXT_SIZE])
{
	if (!strcmp(text, lease->problem) && lease->io.uptime_ms < lease->next_complaint_ms)
		return;
	snprintf(lease->problem, sizeof(lease->problem), "%s", text);
	lease->next_complaint_ms = lease->io.uptime_ms + COMPLAINT_EVERY_MS;
	lease->settings.log(lease, priority, text);
}

enum lease_action cycle_begin(struct lease *lease)
{
	lease->hurried = false;
	return ask(lease, LEASE_INFO, NULL);
}

enum lease_action cycle_sleep(struct lease *lease, int64_t wake_ms)
{
	lease->io.wake_ms = wake_ms;
	return ask(lease, LEASE_SLEEP, cycle_begin);
}

enum lease_action cycle_lost_race(struct lease *lease)
{
	if (++lease->races_in_row > RACES_IN_ROW) {
		lease->races_in_row = 0;
		return cycle_retry(lease, "every write meets another version of the record");
	}
	lease->hurried = true;
	return cycle_sleep(lease, lease->io.uptime_ms + jitter(lease, RACE_PAUSE_MS));
}

enum lease_action cycle_wait(struct lease *lease, const char *format, ...)
{
	char text[LEASE_TEXT_SIZE];

	FORMAT_INTO(text, format);
	complain(lease, LOG_NOTICE, text);
	return cycle_sleep(lease, lease->io.uptime_ms + jitter(lease, renew_ms(lease)));
}

static enum lease_action on_failed(struct lease *lease)
{
	return ask(lease, LEASE_FAILED, on_failed);
}

static enum lease_action end_in_failure(struct lease *lease, bool fatal, const char *text)
{
	int64_t delay_ms = FIRST_RETRY_MS << min64(lease->failures_in_row, 10);

	lease->counters.failures++;
	lease->failures_in_row++;
	complain(lease, LOG_ERR, text);
	if (fatal || (lease->settings.release_only && lease->failures_in_row >= RELEASE_ATTEMPTS))
		return on_failed(lease);
	delay_ms = jitter(lease, min64(delay_ms, renew_ms(lease)));
	return cycle_sleep(lease, lease->io.uptime_ms + delay_ms);
}

enum lease_action cycle_retry(struct lease *lease, const char *format, ...)
{
	char text[LEASE_TEXT_SIZE];

	FORMAT_INTO(text, format);
	return end_in_failure(lease, false, text);
}

enum lease_action cycle_refuse(struct lease *lease, const char *format, ...)
{
	char text[LEASE_TEXT_SIZE];

	FORMAT_INTO(text, format);
	return end_in_failure(lease, !lease->served, text);
}

enum lease_action cycle_fail(struct lease *lease, const char *format, ...)
{
	char text[LEASE_TEXT_SIZE];

	FORMAT_INTO(text, format);
	return end_in_failure(lease, true, text);
}

/* Rule 7: what is missing or corrupt is never taken for empty. */
enum lease_action cycle_store_failed(struct lease *lease, const char *doing)
{
	const struct lease_io *io = &lease->io;

	pool_forget(&lease->pool);
	if (io->result == STORE_MISSING)
		return cycle_refuse(lease,
				    "cannot %s, which is missing: %s; see 'snowflaked repair'",
				    doing, io->cause);
	if (io->result == STORE_CORRUPT)
		return cycle_refuse(lease,
				    "cannot %s, which is corrupt: %s; see 'snowflaked repair'",
				    doing, io->cause);
	return cycle_retry(lease, "cannot %s: %s", doing, io->cause);
}

enum lease_action cycle_module_failed(struct lease *lease, const char *doing)
{
	if (lease->io.err == -ECANCELED)
		return cycle_begin(lease);
	return cycle_fail(lease, "cannot %s: %s", doing, snowflake_strerror(lease->io.err));
}
