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

static void complain(struct lease *lease, int priority, const char text[LEASE_TEXT_SIZE],
		     const char *remedy)
{
	if (!strcmp(text, lease->problem) && lease->io.uptime_ms < lease->next_complaint_ms)
		return;
	snprintf(lease->problem, sizeof(lease->problem), "%s", text);
	lease->remedy = remedy;
	lease->next_complaint_ms = lease->io.uptime_ms + COMPLAINT_EVERY_MS;
	cycle_log(lease, priority, "%s; %s", text, remedy);
}

/* Retries back off, but never past the time at which this host would go without ids. */
static int64_t retry_ms(const struct lease *lease)
{
	const struct snowflake_info *info = &lease->io.info;
	int64_t left_ms =
		info->state == SNOWFLAKE_STATE_READY ? info->not_after_ms - lease->io.now_ms : 0;
	/* A store that is down fails the header, and so costs no list. */
	int64_t shortest_ms = lease->asked == LEASE_HEADER ? POLL_MS : poll_ms(lease);
	int64_t longest_ms = min64(renew_ms(lease), max64(left_ms / 2, shortest_ms));

	return min64(longest_ms, FIRST_RETRY_MS << min64(lease->failures_in_row, 10));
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
		return cycle_retry(lease, "none is needed unless this lasts",
				   "every write meets another version of the record");
	}
	lease->errand = ERRAND_RACE;
	return cycle_sleep(lease, lease->io.uptime_ms + jitter(lease, RACE_PAUSE_MS));
}

enum lease_action cycle_end(struct lease *lease, enum cycle_ending ending, const char *remedy,
			    const char *format, ...)
{
	int64_t delay_ms = ending == CYCLE_WAIT ? poll_ms(lease) : retry_ms(lease);
	char text[LEASE_TEXT_SIZE];

	FORMAT_INTO(text, format);
	complain(lease, ending == CYCLE_WAIT ? LOG_NOTICE : LOG_ERR, text, remedy);
	if (ending != CYCLE_WAIT) {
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
		return cycle_refuse(lease, "see 'snowflaked repair'", "cannot %s, which is %s: %s",
				    doing, io->result == STORE_MISSING ? "missing" : "corrupt",
				    io->cause);
	return cycle_retry(lease, "check the store and its login; snowflaked keeps trying",
			   "cannot %s: %s", doing, io->cause);
}
