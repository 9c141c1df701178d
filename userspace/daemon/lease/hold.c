// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "hold.h"

void hold_forget(struct lease *lease)
{
	lease->term = (struct lease_term){ .phase = LEASE_SEEKING };
	lease->left = lease->term;
	pool_forget(&lease->pool);
}

static bool has_our_token(const struct lease_term *term, const struct record *record)
{
	return !memcmp(record->token, term->token, sizeof(term->token));
}

static bool is_ours(const struct lease_term *term, const struct record *record)
{
	return record->state == RECORD_HELD && has_our_token(term, record);
}

static enum lease_action granted(struct lease *lease)
{
	struct lease_term *term = &lease->term;

	term->phase = LEASE_HOLDING;
	term->granted_end_ms = term->record.tenure.end_ms;
	lease->served = true;
	lease->problem[0] = '\0';
	lease->failures_in_row = 0;
	lease->races_in_row = 0;
	lease->counters.renewals++;
	lease->counters.last_success_ms = lease->io.now_ms;
	lease->renewed = true;
	return cycle_begin(lease);
}

static enum lease_action on_extended(struct lease *lease)
{
	if (lease->problem[0])
		cycle_log(lease, LOG_NOTICE, "renewed again, until %s",
			  TIME_TEXT(lease->term.record.tenure.end_ms));
	return granted(lease);
}

static enum lease_action on_set(struct lease *lease)
{
	const struct tenure *tenure = &lease->term.record.tenure;

	lease->booted_ms = lease->term.record.booted_ms;
	lease->booted_known = true;
	lease->term.granted_start_ms = tenure->start_ms;
	lease->shown = lease->term.slot;
	if (lease->left.phase)
		lease->settings.slot.worker = lease->move_worker;
	lease->rewind = false;
	lease->collided = false;
	lease->cloned = false;
	if (tenure->start_ms > lease->io.now_ms)
		cycle_log(lease, LOG_NOTICE,
			  "claimed the slot; ids start in %s, at its recorded end, %s",
			  DURATION_TEXT(tenure->start_ms - lease->io.now_ms),
			  TIME_TEXT(tenure->start_ms));
	else
		cycle_log(lease, LOG_INFO, "claimed the slot until %s", TIME_TEXT(tenure->end_ms));
	return granted(lease);
}

static void prepare_set(struct lease *lease, const uint8_t *token, int64_t start_ms, int64_t end_ms)
{
	lease->io.set = (struct snowflake_set){
		.generation = lease->generation,
		.not_before_ms = start_ms,
		.not_after_ms = end_ms,
		.dc = lease->term.slot.dc,
		.worker = lease->term.slot.worker,
	};
	memcpy(lease->io.set.token, token, SNOWFLAKE_TOKEN_SIZE);
}

static enum lease_action revoke(struct lease *lease, lease_handler *next)
{
	lease->io.revoke = (struct snowflake_revoke){ .generation = lease->generation };
	return ask(lease, LEASE_REVOKE, next);
}

static enum lease_action set_claimed(struct lease *lease)
{
	const struct lease_term *term = &lease->term;

	prepare_set(lease, term->token, term->record.tenure.start_ms, term->record.tenure.end_ms);
	lease->io.set.flags = lease->rewind ? SNOWFLAKE_SET_REWIND : 0;
	return ask(lease, LEASE_SET, on_set);
}

static enum lease_action on_revoked_to_move(struct lease *lease)
{
	lease->left.phase = LEASE_RELEASING;
	lease->left.revoked_end_ms = lease->io.revoke.end_ms;
	return set_claimed(lease);
}

/* Rule 5: the generation is the one that this cycle read before its write. */
static enum lease_action grant(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	const struct tenure *tenure = &term->record.tenure;

	/* After a rewind the module no longer shows the old slot's last id, so ask for it first. */
	if (term->phase == LEASE_CLAIMING && lease->left.phase && lease->rewind)
		return revoke(lease, on_revoked_to_move);
	if (term->phase == LEASE_CLAIMING)
		return set_claimed(lease);
	lease->booted_ms = term->record.booted_ms;
	lease->io.extend = (struct snowflake_extend){
		.generation = lease->generation,
		.not_after_ms = tenure->end_ms,
	};
	return ask(lease, LEASE_EXTEND, on_extended);
}

/* The store has just shown that the slot is not another host's. */
static void make_sure(struct lease *lease)
{
	lease->term.sure.uptime_ms = lease->asked_ms;
	lease->term.sure.now_ms = lease->asked_now_ms;
}

/*
 * Whether it is still too soon, by our uptime and at the wall time @at_ms, for another
 * host to have watched the slot and taken it. The uptime alone misses a VM that was paused.
 */
static bool is_sure(const struct lease *lease, int64_t at_ms)
{
	const struct lease_term *term = &lease->term;
	int64_t watch_ms = POOL_MISSED_RENEWALS * renew_ms(lease);

	return term->sure.now_ms && lease->io.uptime_ms < term->sure.uptime_ms + watch_ms &&
	       at_ms < term->sure.now_ms + watch_ms;
}

/* Rule 3: nothing but an acknowledgement leads to a grant. */
static enum lease_action on_written(struct lease *lease)
{
	struct lease_term *term = &lease->term;
	const struct lease_io *io = &lease->io;

	if (io->result) {
		term->stale = true;
		if (io->result == STORE_UNKNOWN)
			term->outstanding = true;
		if (io->result == STORE_CONFLICT)
			return cycle_lost_race(lease);
		return cycle_store_failed(lease, "write the slot's record");
	}
	if (term->phase == LEASE_RELEASING) {
		cycle_log(lease, LOG_INFO, "released the slot from %s on",
			  TIME_TEXT(term->revoked_end_ms));
		hold_forget(lease);
		return cycle_begin(lease);
	}
	term->record = io->record;
	term->version = io->version;
	term->acked_version = io->version;
	term->outstanding = false;
	term->written_ms = lease->asked_ms;
	make_sure(lease);
	return grant(lease);
}

/* Rule 4: every write names the version that it replaces. */
static enum lease_action swap(struct lease *lease)
{
	lease->io.slot = lease->term.slot;
	lease->io.version = lease->term.version;
	return ask(lease, LEASE_SWAP, on_written);
}

/* Rule 2. */
static enum lease_action write_release(struct lease *lease)
{
	const struct lease_term *term = &lease->term;

	if (term->record.tenure.end_ms > term->granted_end_ms) {
		cycle_log(
			lease, LOG_WARNING,
			"revoked the grant, but did not release the slot: its record runs to %s, past this host's grant, so a copy of this VM may be using it",
			TIME_TEXT(term->record.tenure.end_ms));
		hold_forget(lease);
		return cycle_begin(lease);
	}
	lease->io.record = term->record;
	record_release(&lease->io.record, term->revoked_end_ms);
	return swap(lease);
}

/* The timestamp that ids have now. While the module rides out a step, it is ahead of the clock. */
static int64_t ids_now_ms(const struct lease_io *io)
{
	int64_t lead_ms = io->info.last_ms - io->now_ms;

	return lead_ms > 0 && lead_ms <= io->info.max_ahead_ms ? io->info.last_ms : io->now_ms;
}

/* The boot time that goes with a record's end: as if it were written now, for one window. */
static int64_t booted_for(const struct lease *lease, int64_t end_ms)
{
	return end_ms - lease->settings.window_ms - lease->io.uptime_ms;
}

static enum lease_action write_record(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	struct lease_io *io = &lease->io;
	struct record *record = &io->record;
	int64_t booted_ms = io->now_ms - io->uptime_ms;

	if (term->phase == LEASE_RELEASING)
		return write_release(lease);

	lease->jumped = lease->booted_known &&
			booted_ms - lease->booted_ms > lease->settings.max_clock_jump_ms;
	/* The half second rounds the figure, so that it reads the same at each retry. */
	if (lease->jumped)
		return cycle_retry(
			lease,
			"the clock jumped %s forward: correct it, or if it is right, run 'snowflaked confirm-clock'",
			DURATION_TEXT(booted_ms - lease->booted_ms + 500));
	if (io->now_ms < io->info.epoch_ms || io->now_ms >= io->info.end_ms)
		return cycle_retry(lease, "the clock is outside the time field, %s to %s",
				   TIME_TEXT(io->info.epoch_ms), TIME_TEXT(io->info.end_ms));

	/* Rule 1. */
	*record = term->record;
	if (!is_ours(term, record)) {
		record_begin(record, &io->header, RECORD_HELD, lease->settings.host);
		memcpy(record->token, term->token, sizeof(record->token));
		/* A clock that is stepped up to the start wastes none of the slot's time. */
		record->booted_ms = record->tenure.start_ms - io->uptime_ms;
	}
	record->tenure.end_ms =
		max64(record->tenure.end_ms,
		      min64(ids_now_ms(io) + lease->settings.window_ms, RECORD_TIME_MAX));
	record->booted_ms = max64(record->booted_ms, booted_for(lease, record->tenure.end_ms));
	record->renew_ms = renew_ms(lease);
	return swap(lease);
}

enum lease_action hold_claim(struct lease *lease)
{
	const struct lease_io *io = &lease->io;

	lease->term = (struct lease_term){
		.phase = LEASE_CLAIMING,
		.slot = io->slot,
		.record = io->record,
		.version = io->version,
	};
	memcpy(lease->term.token, io->random.token, sizeof(lease->term.token));
	return write_record(lease);
}

/* Ids may have passed the new end just before the grant was shortened; now no more can. */
static enum lease_action on_shortened_info(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	struct lease_io *io = &lease->io;
	int64_t end_ms = max64(term->granted_end_ms, io->info.last_ms + 1);

	if (io->info.generation != lease->generation)
		return cycle_begin(lease);
	io->record = term->record;
	io->record.tenure.end_ms = min64(end_ms, term->record.tenure.end_ms);
	io->record.booted_ms = booted_for(lease, io->record.tenure.end_ms);
	expect_correction(lease, module_passed_ms(lease));
	cycle_log(lease, LOG_NOTICE, "giving back the unused %s of a grant that ran to %s",
		  DURATION_TEXT(term->record.tenure.end_ms - io->record.tenure.end_ms),
		  TIME_TEXT(term->record.tenure.end_ms));
	/* If this fails, the next renewal restores the long grant, and it all starts again. */
	return swap(lease);
}

static enum lease_action on_shortened(struct lease *lease)
{
	lease->term.granted_end_ms = lease->io.set.not_after_ms;
	return ask(lease, LEASE_INFO, on_shortened_info);
}

enum lease_action hold_give_back(struct lease *lease, int64_t end_ms)
{
	prepare_set(lease, lease->term.token, lease->term.granted_start_ms, end_ms);
	return ask(lease, LEASE_SET, on_shortened);
}

static enum lease_action on_revoked(struct lease *lease)
{
	lease->term.phase = LEASE_RELEASING;
	lease->term.revoked_end_ms = lease->io.revoke.end_ms;
	return hold_continue(lease);
}

enum lease_action hold_leave(struct lease *lease)
{
	return revoke(lease, on_revoked);
}

static enum lease_action on_revoked_for_copy(struct lease *lease)
{
	return cycle_retry(
		lease,
		"a copy of this host renews with the same token, so ids may have been repeated; revoked the grant");
}

/* Rule 6. The copy still issues ids from the window, so it must not be released. */
static enum lease_action found_copy(struct lease *lease)
{
	bool holding = lease->term.phase == LEASE_HOLDING || lease->term.phase == LEASE_ADOPTING;

	hold_forget(lease);
	lease->contested = true;
	if (holding)
		return revoke(lease, on_revoked_for_copy);
	return cycle_retry(lease,
			   "a copy of this host writes with the same token; leaving it the slot");
}

static enum lease_action on_fenced(struct lease *lease)
{
	return cycle_fail(
		lease,
		"the store went back: it has lost a window up to %s, so ids have stopped; once no host can issue from a lost window, run 'snowflaked release' and start again",
		TIME_TEXT(lease->term.granted_end_ms));
}

/*
 * Rule 7. Another host could now claim what we hold, so ids must stop. A revoke
 * would let the next start claim as if nothing had happened; an empty window
 * leaves the lost end in the module, where that start finds it again.
 */
static enum lease_action fence(struct lease *lease)
{
	int64_t end_ms = lease->term.granted_end_ms;

	prepare_set(lease, lease->io.random.token, end_ms, end_ms);
	return ask(lease, LEASE_SET, on_fenced);
}

/* A grant stays in force: whoever took the slot starts at its end. */
static enum lease_action lose_slot(struct lease *lease)
{
	enum lease_phase phase = lease->term.phase;
	const struct record *record = &lease->io.record;

	hold_forget(lease);
	if (phase == LEASE_CLAIMING) {
		lease->collided = true;
		return cycle_lost_race(lease);
	}
	if (phase == LEASE_RELEASING) {
		cycle_log(lease, LOG_INFO, "revoked the grant; the slot is no longer this host's");
		return cycle_begin(lease);
	}
	lease->contested = true;
	if (record->state == RECORD_HELD || record->state == RECORD_RESERVED)
		return cycle_retry(lease, "lost the slot to %s", record->tenure.host);
	return cycle_retry(lease, "lost the slot, which is now free");
}

/* Rule 9. */
static enum lease_action adopt(struct lease *lease)
{
	const struct slot *wanted = &lease->settings.slot;
	struct lease_term *term = &lease->term;

	term->phase = LEASE_HOLDING;
	lease->booted_ms = term->record.booted_ms;
	lease->booted_known = true;
	expect_correction(lease, module_passed_ms(lease));
	if (term->slot.dc != wanted->dc ||
	    (wanted->worker != LEASE_AUTO && term->slot.worker != wanted->worker)) {
		cycle_log(lease, LOG_NOTICE, "the configuration names another slot");
		return hold_leave(lease);
	}
	cycle_log(lease, LOG_INFO, "adopted the grant in force");
	return write_record(lease);
}

/* Rule 12. Nobody has held the slot since we did, so the time up to the repair's floor is ours. */
static enum lease_action resume_repaired(struct lease *lease)
{
	struct lease_term *term = &lease->term;
	struct record *record = &term->record;

	*record = (struct record){
		.state = RECORD_HELD,
		.tenure.start_ms = term->granted_start_ms,
		.tenure.end_ms = max64(lease->io.record.tenure.end_ms, term->granted_end_ms),
		.booted_ms = lease->booted_known ? lease->booted_ms : 0,
	};
	memcpy(record->token, term->token, sizeof(record->token));
	snprintf(record->tenure.host, sizeof(record->tenure.host), "%s", lease->settings.host);
	term->version = lease->io.version;
	term->acked_version = STORE_NO_VERSION;
	term->outstanding = false;
	cycle_log(lease, LOG_NOTICE, "the record was repaired; going on with the same grant");
	return term->phase == LEASE_ADOPTING ? adopt(lease) : write_record(lease);
}

/* Whether a record with our token was written by a copy of this VM. */
static bool written_by_copy(const struct lease *lease, const struct record *record,
			    uint64_t version)
{
	const struct lease_term *term = &lease->term;

	if (term->version && version > term->version && !term->outstanding)
		return true;
	/* A restored snapshot has been up for less time than the writer had. */
	return term->phase != LEASE_RELEASING && record->tenure.end_ms > term->granted_end_ms &&
	       booted_for(lease, record->tenure.end_ms) > record->booted_ms + renew_ms(lease);
}

static bool went_back(const struct lease_term *term, const struct record *record, uint64_t version)
{
	if (term->phase != LEASE_ADOPTING && term->phase != LEASE_HOLDING)
		return false;
	/* A grant that only waited for a delay has lost nothing if the delay was taken back. */
	if (term->granted_end_ms == term->granted_start_ms && record->state == RECORD_RELEASED &&
	    has_our_token(term, record))
		return false;
	if ((version < term->acked_version && !record_is_repaired(record)) ||
	    record->tenure.end_ms < term->granted_end_ms)
		return true;
	return !is_ours(term, record) && record->tenure.start_ms < term->granted_end_ms;
}

static enum lease_action on_record(struct lease *lease)
{
	struct lease_term *term = &lease->term;
	const struct lease_io *io = &lease->io;
	bool still_to_claim = term->phase == LEASE_CLAIMING && io->version == term->version;

	/* Nobody can claim a record while it is damaged. */
	if ((io->result == STORE_MISSING || io->result == STORE_CORRUPT) &&
	    is_sure(lease, io->now_ms))
		make_sure(lease);
	if (io->result)
		return cycle_store_failed(lease, "read the slot's record");
	if (record_is_repaired(&io->record) && term->phase != LEASE_RELEASING &&
	    term->granted_end_ms > term->granted_start_ms && is_sure(lease, io->record.booted_ms))
		return resume_repaired(lease);
	if (went_back(term, &io->record, io->version))
		return fence(lease);
	if (!is_ours(term, &io->record) && !still_to_claim)
		return lose_slot(lease);
	if (!still_to_claim && written_by_copy(lease, &io->record, io->version))
		return found_copy(lease);

	/* Only one write can replace a version, so a newer one settles all of ours. */
	if (term->version && io->version > term->version)
		term->outstanding = false;
	term->record = io->record;
	term->version = io->version;
	term->stale = false;
	return term->phase == LEASE_ADOPTING ? adopt(lease) : write_record(lease);
}

enum lease_action hold_continue(struct lease *lease)
{
	if (!lease->term.stale)
		return write_record(lease);
	lease->io.slot = lease->term.slot;
	return ask(lease, LEASE_GET, on_record);
}
