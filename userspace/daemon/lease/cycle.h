/* SPDX-License-Identifier: MIT */
/*
 * How a cycle begins and ends. It starts with LEASE_INFO and ends in a sleep.
 * Each file of the machine calls only those below it:
 *
 *	lease.c		decides what the cycle is for
 *	move.c		leaves one slot for another
 *	chores.c	what follows a renewal
 *	seek.c		finds a slot to claim
 *	hold.c		reads the record back, and finds out whether the slot is still ours
 *	write.c		writes the record, and then changes the grant
 *	jump.c		watches the clock
 *	cycle.c		sleeps, retries and failures
 *
 * A function named on_X handles the outcome of an action. For an action on the
 * module, it is called only after a success.
 */
#ifndef SNOWFLAKED_CYCLE_H
#define SNOWFLAKED_CYCLE_H

#include <syslog.h>

#include "lease.h"

#define POLL_MS 2500

static inline enum lease_action ask(struct lease *lease, enum lease_action action,
				    lease_handler *next)
{
	lease->asked = action;
	lease->next = next;
	lease->asked_ms = lease->io.uptime_ms;
	lease->asked_now_ms = lease->io.now_ms;
	return action;
}

static inline int64_t renewal_interval_ms(int64_t window_ms)
{
	return min64(window_ms / 3, 20000);
}

static inline int64_t renew_ms(const struct lease *lease)
{
	return renewal_interval_ms(lease->settings.window_ms);
}

/*
 * How often a host that has no ids asks the store. It is short enough for ids within 5 s,
 * but a host that lists a large pool must not swamp the store.
 */
static inline int64_t poll_ms(const struct lease *lease)
{
	bool lists =
		lease->term.phase == LEASE_SEEKING && lease->settings.slot.worker == LEASE_AUTO;

	return min64(renew_ms(lease), max64(POLL_MS, lists ? 10LL * lease->pool.size : 0));
}

/* Between half of @ms and all of it. */
static inline int64_t jitter(const struct lease *lease, int64_t ms)
{
	return ms - lease->io.random.dice % (ms / 2 + 1);
}

void cycle_log(struct lease *lease, int priority, const char *format, ...) __printf(3, 4);

enum lease_action cycle_begin(struct lease *lease);
enum lease_action cycle_sleep(struct lease *lease, int64_t wake_ms);
enum lease_action cycle_lost_race(struct lease *lease);

enum cycle_ending {
	CYCLE_WAIT, /* no fault, but nothing to claim yet */
	CYCLE_RETRY, /* with back-off */
	CYCLE_REFUSE, /* retrying will not mend it: fatal at start-up, where an admin is watching */
	CYCLE_FAIL,
};

/* @remedy must last. @format gives the problem. */
enum lease_action cycle_end(struct lease *lease, enum cycle_ending ending, const char *remedy,
			    const char *format, ...) __printf(4, 5);
#define cycle_wait(lease, ...)	 cycle_end(lease, CYCLE_WAIT, __VA_ARGS__)
#define cycle_retry(lease, ...)	 cycle_end(lease, CYCLE_RETRY, __VA_ARGS__)
#define cycle_refuse(lease, ...) cycle_end(lease, CYCLE_REFUSE, __VA_ARGS__)
#define cycle_fail(lease, ...)	 cycle_end(lease, CYCLE_FAIL, __VA_ARGS__)

enum lease_action cycle_store_failed(struct lease *lease, const char *doing);

#endif /* SNOWFLAKED_CYCLE_H */
