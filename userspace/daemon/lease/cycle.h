/* SPDX-License-Identifier: MIT */
/*
 * How a cycle begins and ends. It starts with LEASE_INFO and ends in a sleep.
 * Each file of the machine calls only those below it:
 *
 *	lease.c		decides what the cycle is for
 *	seek.c		finds a slot to claim or to move to
 *	hold.c		writes the slot's record, and then changes the grant
 *	cycle.c		sleeps, retries and failures
 *
 * A function named on_X handles the outcome of an action.
 */
#ifndef SNOWFLAKED_CYCLE_H
#define SNOWFLAKED_CYCLE_H

#include <syslog.h>

#include "lease.h"

static inline enum lease_action ask(struct lease *lease, enum lease_action action,
				    lease_handler *next)
{
	lease->next = next;
	lease->asked_ms = lease->io.uptime_ms;
	return action;
}

static inline int64_t renew_ms(const struct lease *lease)
{
	return min64(lease->settings.window_ms / 3, 20000);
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

/* Ends a cycle that met no fault and has nothing to claim yet. */
enum lease_action cycle_wait(struct lease *lease, const char *format, ...) __printf(2, 3);
/* Ends a cycle that failed, with back-off. */
enum lease_action cycle_retry(struct lease *lease, const char *format, ...) __printf(2, 3);
/* For what retrying will not mend: fatal at start-up, where an admin is watching. */
enum lease_action cycle_refuse(struct lease *lease, const char *format, ...) __printf(2, 3);
enum lease_action cycle_fail(struct lease *lease, const char *format, ...) __printf(2, 3);

enum lease_action cycle_store_failed(struct lease *lease, const char *doing);
enum lease_action cycle_module_failed(struct lease *lease, const char *doing);

#endif /* SNOWFLAKED_CYCLE_H */
