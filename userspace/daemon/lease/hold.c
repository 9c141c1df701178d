// SPDX-License-Identifier: MIT
#include <string.h>

#include "hold.h"

void hold_forget(struct lease *lease)
{
	lease->term = (struct lease_term){ .phase = LEASE_SEEKING };
	pool_forget(&lease->pool);
}

static bool is_ours(const struct lease_term *term, const struct record *record)
{
	return record->state == RECORD_HELD &&
	       !memcmp(record->token, term->token, sizeof(term->token));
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
	return cycle_sleep(lease, term->written_ms + renew_ms(lease));
}

static enum lease_action on_extended(struct lease *lease)
{
	if (lease->io.err)
		return cycle_module_failed(lease, "extend the grant");
	if (lease->problem[0])
		cycle_log(lease, LOG_NOTICE, "renewed again, until %s",
			  TIME_TEXT(lease->term.record.tenure.end_ms));
	return granted(lease);
}

static enum lease_action on_set(struct lease *lease)
{
	const struct tenure *tenure = &lease->term.record.tenure;

	if (lease->io.err)
		return cycle_module_failed(lease, "set the grant");
	lease->generation = lease->io.set.generation;
	lease->booted_ms = lease->term.record.booted_ms;
	lease->booted_known = true;
	lease->shown = lease->term.slot;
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
		.flags = lease->rewind ? SNOWFLAKE_SET_REWIND : 0,
	};
	memcpy(lease->io.set.token, token, SNOWFLAKE_TOKEN_SIZE);
}

/* Rule 5: the generation is the one that this cycle read before its write. */
static enum lease_action grant(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	const struct tenure *tenure = &term->record.tenure;

	if (term->phase == LEASE_CLAIMING) {
		prepare_set(lease, term->token, tenure->start_ms, tenure->end_ms);
		return ask(lease, LEASE_SET, on_set);
	}
	lease->booted_ms = term->record.booted_ms;
	lease->io.extend = (struct snowflake_extend){
		.generation = lease->generation,
		.not_after_ms = tenure->end_ms,
	};
	return ask(lease, LEASE_EXTEND, on_extended);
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
	return grant(lease);
}

/* Rule 4: every write names the version that it replaces. */
static enum lease_action swap(struct lease *lease)
{
	lease->io.slot = lease->term.slot;
	lease->io.version = lease->term.version;
	return ask(lease, LEASE_SWAP, on_written);
}

static enum lease_action write_record(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	struct lease_io *io = &lease->io;
	struct record *record = &io->record;
	int64_t booted_ms = io->now_ms - io->uptime_ms;

	*record = term->record;
	if (term->phase == LEASE_RELEASING) {
		/* Rule 2. */
		record_release(record, term->revoked_end_ms);
		return swap(lease);
	}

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
	if (!is_ours(term, record)) {
		record_begin(record, &io->header, RECORD_HELD, lease->settings.host);
		memcpy(record->token, term->token, sizeof(record->token));
		/* A step up to the recorded end spoils nothing, so it is no jump. */
		record->booted_ms = record->tenure.start_ms - io->uptime_ms;
	}
	record->tenure.end_ms =
		max64(record->tenure.end_ms,
		      min64(io->now_ms + lease->settings.window_ms, RECORD_TIME_MAX));
	record->booted_ms = max64(record->booted_ms, booted_ms);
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

static enum lease_action revoke(struct lease *lease, lease_handler *next)
{
	lease->io.revoke = (struct snowflake_revoke){ .generation = lease->generation };
	return ask(lease, LEASE_REVOKE, next);
}

static enum lease_action on_revoked(struct lease *lease)
{
	if (lease->io.err)
		return cycle_module_failed(lease, "revoke the grant");
	lease->generation = lease->io.revoke.generation;
	lease->term.phase = LEASE_RELEASING;
	lease->term.revoked_end_ms = lease->io.revoke.end_ms;
	return hold_continue(lease);
}

enum lease_action hold_leave(struct lease *lease)
{
	return revoke(lease, on_revoked);
}

static enum lease_action on_revoked_for_twin(struct lease *lease)
{
	if (lease->io.err)
		return cycle_module_failed(lease, "revoke the grant");
	lease->generation = lease->io.revoke.generation;
	return cycle_retry(
		lease,
		"a copy of this host renews with the same token, so ids may have been repeated; revoked the grant");
}

/* Rule 6. The twin still issues from the window, so it must not be released. */
static enum lease_action found_twin(struct lease *lease)
{
	bool holding = lease->term.phase == LEASE_HOLDING;

	hold_forget(lease);
	lease->contested = true;
	if (holding)
		return revoke(lease, on_revoked_for_twin);
	return cycle_retry(lease,
			   "a copy of this host writes with the same token; leaving it the slot");
}

static enum lease_action on_fenced(struct lease *lease)
{
	if (lease->io.err)
		return cycle_module_failed(lease, "stop the grant");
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
	if (term->slot.dc != wanted->dc ||
	    (wanted->worker != LEASE_AUTO && term->slot.worker != wanted->worker)) {
		cycle_log(lease, LOG_NOTICE, "the configuration names another slot");
		return hold_leave(lease);
	}
	cycle_log(lease, LOG_INFO, "adopted the grant in force");
	return write_record(lease);
}

static bool went_back(const struct lease_term *term, const struct record *record, uint64_t version)
{
	if (term->phase != LEASE_ADOPTING && term->phase != LEASE_HOLDING)
		return false;
	if (version < term->acked_version || record->tenure.end_ms < term->granted_end_ms)
		return true;
	return !is_ours(term, record) && record->tenure.start_ms < term->granted_end_ms;
}

static enum lease_action on_record(struct lease *lease)
{
	struct lease_term *term = &lease->term;
	const struct lease_io *io = &lease->io;
	bool still_to_claim = term->phase == LEASE_CLAIMING && io->version == term->version;

	if (io->result)
		return cycle_store_failed(lease, "read the slot's record");
	if (went_back(term, &io->record, io->version))
		return fence(lease);
	if (!is_ours(term, &io->record) && !still_to_claim)
		return lose_slot(lease);

	/* Only one write can replace a version, so a newer one settles all of ours. */
	if (term->version && io->version > term->version) {
		if (!term->outstanding)
			return found_twin(lease);
		term->outstanding = false;
	}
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
