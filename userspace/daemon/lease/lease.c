// SPDX-License-Identifier: MIT
/* The top of the machine: what to do about the module's state, and about an admin's request. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/snapshot.h"
#include "hold.h"
#include "seek.h"

#define SWITCH_EVERY_MS 60000
/* More than a leap second, which passes by itself. */
#define SWITCH_BEHIND_MS 2000

static bool is_manual(const struct snowflake_info *info)
{
	return has_grant(info) && !grant_is_leased(info);
}

/* A token lives within one generation of the module (rule 5), so none survives a clone. */
static void take_stock(struct lease *lease)
{
	const struct snowflake_info *info = &lease->io.info;
	struct lease_term *term = &lease->term;

	hold_forget(lease);
	lease->generation = info->generation;
	lease->generation_known = true;
	lease->clone_confirmed = false;
	if (info->state == SNOWFLAKE_STATE_CLONED)
		cycle_log(lease, LOG_WARNING, "this VM was cloned or restored; its lease is void");
	if (!has_grant(info))
		return;

	term->phase = LEASE_ADOPTING;
	term->slot = (struct slot){ info->dc, info->worker };
	memcpy(term->token, info->token, sizeof(term->token));
	term->granted_end_ms = info->not_after_ms;
	term->stale = true;
	/* The process before us may have died in the middle of a write. */
	term->outstanding = true;
	lease->shown = term->slot;
}

static enum lease_action on_done(struct lease *lease)
{
	return ask(lease, LEASE_DONE, on_done);
}

static enum lease_action release_step(struct lease *lease)
{
	if (lease->term.phase == LEASE_SEEKING)
		return on_done(lease);
	if (is_manual(&lease->io.info)) {
		cycle_log(lease, LOG_NOTICE, "the grant is manual, and stays in force");
		return on_done(lease);
	}
	return lease->term.phase == LEASE_ADOPTING ? hold_leave(lease) : hold_continue(lease);
}

static bool should_switch(const struct lease *lease)
{
	const struct snowflake_info *info = &lease->io.info;

	return lease->settings.switch_when_behind && lease->term.phase == LEASE_HOLDING &&
	       lease->settings.slot.worker == LEASE_AUTO && !lease->jumped &&
	       info->state == SNOWFLAKE_STATE_CLOCK_BEHIND &&
	       info->resume_ms - info->now_ms > max64(SWITCH_BEHIND_MS, info->max_wait_ms) &&
	       lease->io.uptime_ms >= lease->next_switch_ms;
}

static enum lease_action on_info(struct lease *lease)
{
	const struct lease_io *io = &lease->io;

	if (io->err)
		return cycle_module_failed(lease, "read the module's state");
	if (!lease->generation_known || io->info.generation != lease->generation)
		take_stock(lease);
	if (lease->settings.release_only)
		return release_step(lease);
	/* Rule 10: ids of that grant were issued with no record of them. */
	if (is_manual(&io->info))
		return cycle_fail(
			lease,
			"the module has a manual grant: load it without dc and worker, or run 'snowflakectl revoke'");

	if (lease->jump_confirmed) {
		lease->booted_ms = max64(lease->booted_ms, io->now_ms - io->uptime_ms);
		lease->jump_confirmed = false;
		cycle_log(lease, LOG_NOTICE, "an admin confirmed the clock");
	}

	/* Rule 6: a file store was copied or rolled back along with the VM. */
	lease->cloned = io->info.state == SNOWFLAKE_STATE_CLONED && !lease->settings.shared_store;
	if (lease->cloned && !lease->clone_confirmed)
		return cycle_retry(
			lease,
			"the store was cloned with this VM: if no other copy has this worker id and the clock is right, run 'snowflaked confirm-clone'");

	if (!lease->move_wanted && should_switch(lease)) {
		lease->next_switch_ms = io->uptime_ms + SWITCH_EVERY_MS;
		lease->move_wanted = true;
		lease->move_worker = LEASE_AUTO;
		cycle_log(lease, LOG_WARNING, "the clock is %s behind; looking for another slot",
			  DURATION_TEXT(io->info.resume_ms - io->info.now_ms));
	}
	if (lease->move_wanted)
		return seek_move(lease);
	if (lease->term.phase == LEASE_SEEKING || lease->term.phase == LEASE_ADOPTING)
		return seek_header(lease);
	return hold_continue(lease);
}

int lease_init(struct lease *lease, const struct lease_settings *settings, unsigned int worker_bits)
{
	*lease = (struct lease){
		.settings = *settings,
		.shown = settings->slot,
		.next = cycle_begin,
		.pool.size = 1U << worker_bits,
	};
	lease->pool.entries = calloc(lease->pool.size, sizeof(*lease->pool.entries));
	return lease->pool.entries ? 0 : -ENOMEM;
}

void lease_destroy(struct lease *lease)
{
	free(lease->pool.entries);
	lease->pool.entries = NULL;
}

enum lease_action lease_step(struct lease *lease)
{
	return lease->next ? lease->next(lease) : on_info(lease);
}

static bool allow(struct lease *lease, bool allowed, const char *refusal)
{
	snprintf(lease->refusal, sizeof(lease->refusal), "%s", allowed ? "" : refusal);
	return allowed;
}

void lease_confirm_clock(struct lease *lease)
{
	lease->jump_confirmed = allow(lease, lease->jumped, "there is no clock jump to confirm");
}

void lease_confirm_clone(struct lease *lease)
{
	if (allow(lease, lease->cloned, "there is no clone to confirm"))
		lease->clone_confirmed = true;
}

void lease_move(struct lease *lease, struct slot target)
{
	enum lease_phase phase = lease->term.phase;
	bool fits = target.worker == LEASE_AUTO ? lease->settings.shared_store :
						  target.worker < lease->pool.size;

	lease->move_worker = target.worker;
	lease->move_wanted =
		allow(lease, target.dc == lease->settings.slot.dc, "another dc takes a restart") &&
		allow(lease, fits, "that worker does not suit the layout or the store") &&
		allow(lease, !lease->jumped, "first correct or confirm the clock") &&
		allow(lease, !lease->cloned, "first confirm the clone") &&
		allow(lease, phase == LEASE_SEEKING || phase == LEASE_HOLDING,
		      "the daemon is waiting for the store; try again");
}
