// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "cycle.h"

#define FIRST_RETRY_MS	   100
#define RACE_PAUSE_MS	   50
#define RACES_IN_ROW	   20
#define COMPLAINT_EVERY_MS 60000
#define RELEASE_ATTEMPTS   4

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
	if (lease->errand == ERRAND_RACE)
		lease->errand = ERRAND_LEASE;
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
	lease->errand = ERRAND_RACE;
	return cycle_sleep(lease, lease->io.uptime_ms + jitter(lease, RACE_PAUSE_MS));
}

enum lease_action cycle_end(struct lease *lease, enum cycle_ending ending, const char *format, ...)
{
	int64_t delay_ms = renew_ms(lease);
	char text[LEASE_TEXT_SIZE];

	FORMAT_INTO(text, format);
	complain(lease, ending == CYCLE_WAIT ? LOG_NOTICE : LOG_ERR, text);
	if (ending != CYCLE_WAIT) {
		delay_ms = min64(delay_ms, FIRST_RETRY_MS << min64(lease->failures_in_row, 10));
		lease->counters.failures++;
		lease->failures_in_row++;
	}
	if (ending == CYCLE_FAIL || (ending == CYCLE_REFUSE && !lease->counters.renewals) ||
	    (lease->settings.release_only && lease->failures_in_row >= RELEASE_ATTEMPTS))
		return ask(lease, LEASE_FAILED, NULL);
	return cycle_sleep(lease, lease->io.uptime_ms + jitter(lease, delay_ms));
}

/* Rule 7: what is missing or corrupt is never taken for empty. */
enum lease_action cycle_store_failed(struct lease *lease, const char *doing)
{
	const struct lease_io *io = &lease->io;

	pool_forget(&lease->pool);
	if (io->result == STORE_MISSING || io->result == STORE_CORRUPT)
		return cycle_refuse(lease, "cannot %s, which is %s: %s; see 'snowflaked repair'",
				    doing, io->result == STORE_MISSING ? "missing" : "corrupt",
				    io->cause);
	return cycle_retry(lease, "cannot %s: %s", doing, io->cause);
}
