// SPDX-License-Identifier: MIT
/* The top of the machine: what to do about the module's state, and about an admin's request. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "chores.h"
#include "common/snapshot.h"
#include "hold.h"
#include "jump.h"
#include "move.h"
#include "seek.h"
#include "term.h"

#define SWITCH_EVERY_MS 60000

static bool is_manual(const struct snowflake_info *info)
{
	return has_grant(info) && !grant_is_leased(info);
}

/* Somebody else has changed the grant, or we have just started: trust only the module (rule 5). */
static void take_stock(struct lease *lease)
{
	const struct snowflake_info *info = &lease->io.info;
	struct lease_term *term = &lease->term;

	term_forget(lease);
	lease->generation = info->generation;
	lease->errand = ERRAND_LEASE;
	lease->clone = CLONE_NONE;
	if (info->state == SNOWFLAKE_STATE_CLONED)
		cycle_log(lease, LOG_WARNING, "this VM was cloned or restored; its lease is void");
	if (!has_grant(info))
		return;

	term->phase = LEASE_ADOPTING;
	term->slot = (struct slot){ info->dc, info->worker };
	memcpy(term->token, info->token, sizeof(term->token));
	term->granted_start_ms = info->not_before_ms;
	term->granted_end_ms = info->not_after_ms;
	term->stale = true;
	/* The process before us may have died in the middle of a write. */
	term->outstanding = true;
	/* In a store of our own, nobody takes the slot while the grant is in force. */
	if (!lease->settings.shared_store && info->now_ms < info->not_after_ms) {
		term->sure.uptime_ms = lease->io.uptime_ms;
		term->sure.now_ms = lease->io.now_ms;
	}
	lease->shown = term->slot;
}

static enum lease_action release_step(struct lease *lease)
{
	if (lease->term.phase == LEASE_SEEKING)
		return ask(lease, LEASE_DONE, NULL);
	if (is_manual(&lease->io.info)) {
		cycle_log(lease, LOG_NOTICE, "the grant is manual, and stays in force");
		return ask(lease, LEASE_DONE, NULL);
	}
	return lease->term.phase == LEASE_ADOPTING ? hold_leave(lease) : hold_continue(lease);
}

static bool should_switch(const struct lease *lease)
{
	const struct snowflake_info *info = &lease->io.info;

	return lease->settings.switch_when_behind && lease->term.phase == LEASE_HOLDING &&
	       lease->settings.slot.worker == LEASE_AUTO && lease->clock.state != JUMP_SEEN &&
	       info->state == SNOWFLAKE_STATE_CLOCK_BEHIND &&
	       info->resume_ms - info->now_ms > max64(LEAP_SECOND_MS, info->max_wait_ms) &&
	       lease->io.uptime_ms >= lease->next_switch_ms;
}

/* Rule 6: a file store was copied or rolled back along with the VM. */
static void follow_clone(struct lease *lease)
{
	if (lease->io.info.state != SNOWFLAKE_STATE_CLONED || lease->settings.shared_store)
		lease->clone = CLONE_NONE;
	else if (lease->clone == CLONE_NONE)
		lease->clone = CLONE_SEEN;
}

static enum lease_action on_info(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	struct lease_move *move = &lease->move;

	if (lease->errand == ERRAND_TAKE_STOCK || io->info.generation != lease->generation)
		take_stock(lease);
	if (lease->settings.release_only)
		return release_step(lease);
	/* Rule 10: ids of that grant were issued with no record of them. */
	if (is_manual(&io->info))
		return cycle_fail(lease,
				  "load it without dc and worker, or run 'snowflakectl revoke'",
				  "the module has a manual grant");

	jump_follow(lease);
	follow_clone(lease);
	if (move->state == MOVE_CLAIMING)
		move_fall_back(lease);
	if (move->state == MOVE_LEAVING)
		return move_release_old(lease);
	if (lease->errand == ERRAND_CHORES) {
		lease->errand = ERRAND_LEASE;
		return chores_begin(lease);
	}
	if (lease->clone == CLONE_SEEN)
		return cycle_retry(
			lease,
			"if no other copy has this worker id and the clock is right, run 'snowflaked confirm-clone'",
			"the store was cloned with this VM");

	if (move->state == MOVE_NONE && should_switch(lease)) {
		lease->next_switch_ms = io->uptime_ms + SWITCH_EVERY_MS;
		move->state = MOVE_WANTED;
		move->worker = LEASE_AUTO;
		cycle_log(lease, LOG_WARNING, "the clock is %s behind; looking for another slot",
			  DURATION_TEXT(io->info.resume_ms - io->info.now_ms));
	}
	if (move->state == MOVE_WANTED && lease->term.phase == LEASE_HOLDING)
		return move_continue(lease);
	if (move->state == MOVE_WANTED && lease->term.phase == LEASE_SEEKING) {
		move->state = MOVE_NONE;
		move->set_flags = SNOWFLAKE_SET_REWIND;
		lease->settings.slot.worker = move->worker;
	}
	if (lease->term.phase == LEASE_SEEKING || lease->term.phase == LEASE_ADOPTING)
		return seek_header(lease);
	return hold_continue(lease);
}

int lease_init(struct lease *lease, const struct lease_settings *settings, unsigned int worker_bits)
{
	*lease = (struct lease){
		.settings = *settings,
		.shown = settings->slot,
		.asked = LEASE_SLEEP,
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
	const struct lease_io *io = &lease->io;
	int err = lease->asked <= LEASE_REVOKE ? io->err : 0;

	/* Somebody else has changed the grant: look again. */
	if (err == -ECANCELED)
		return cycle_begin(lease);
	if (err)
		return cycle_fail(lease, "run 'snowflakectl doctor'", "cannot %s: %s",
				  lease->asked == LEASE_INFO ? "read the module's state" :
							       "change the grant",
				  snowflake_strerror(err));
	if (lease->asked == LEASE_SET || lease->asked == LEASE_REVOKE)
		lease->generation =
			lease->asked == LEASE_SET ? io->set.generation : io->revoke.generation;
	return lease->next ? lease->next(lease) : on_info(lease);
}

bool lease_is_busy(const struct lease *lease)
{
	return lease->errand == ERRAND_RACE || lease->move.state != MOVE_NONE;
}

static bool allow(struct lease *lease, bool allowed, const char *refusal)
{
	snprintf(lease->refusal, sizeof(lease->refusal), "%s", allowed ? "" : refusal);
	return allowed;
}

void lease_confirm_clock(struct lease *lease)
{
	if (allow(lease, lease->clock.state >= JUMP_SEEN, "there is no clock jump to confirm"))
		lease->clock.state = JUMP_CONFIRMED;
}

void lease_confirm_clone(struct lease *lease)
{
	if (allow(lease, lease->clone != CLONE_NONE, "there is no clone to confirm"))
		lease->clone = CLONE_CONFIRMED;
}

void lease_move(struct lease *lease, struct slot target)
{
	enum lease_phase phase = lease->term.phase;
	struct slot now = phase == LEASE_HOLDING ? lease->term.slot : lease->settings.slot;
	bool fits = target.worker == LEASE_AUTO ? lease->settings.shared_store :
						  target.worker < lease->pool.size;

	if (!allow(lease, lease->move.state <= MOVE_WANTED, "another move is under way"))
		return;
	pool_forget(&lease->pool);
	lease->move.state = MOVE_NONE;
	lease->move.worker = target.worker;
	if (allow(lease, target.dc == lease->settings.slot.dc, "another dc takes a restart") &&
	    allow(lease, fits, "that worker does not suit the layout or the store") &&
	    allow(lease, target.worker != now.worker,
		  "the daemon is on that worker already; configure another worker, then run 'snowflaked move'") &&
	    allow(lease, lease->clock.state < JUMP_SEEN, "first correct or confirm the clock") &&
	    allow(lease, lease->clone == CLONE_NONE, "first confirm the clone") &&
	    allow(lease, phase == LEASE_SEEKING || phase == LEASE_HOLDING,
		  "the daemon is waiting for the store; try again"))
		lease->move.state = MOVE_WANTED;
}
