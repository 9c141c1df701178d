// SPDX-License-Identifier: MIT
#include <string.h>

#include "jump.h"
#include "term.h"
#include "write.h"

static enum lease_action granted(struct lease *lease)
{
	struct lease_term *term = &lease->term;

	term->phase = LEASE_HOLDING;
	term->granted_end_ms = term->record.tenure.end_ms;
	memcpy(lease->settings.store_id, lease->io.identity.id, STORE_ID_SIZE);
	lease->problem[0] = '\0';
	lease->failures_in_row = 0;
	lease->races_in_row = 0;
	lease->counters.renewals++;
	lease->counters.last_success_ms = lease->io.now_ms;
	lease->errand = ERRAND_CHORES;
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

	jump_trust(lease, lease->term.record.booted_ms);
	lease->term.granted_start_ms = tenure->start_ms;
	lease->shown = lease->term.slot;
	if (lease->move.state == MOVE_CLAIMING) {
		lease->move.state = MOVE_LEAVING;
		lease->settings.slot.worker = lease->move.worker;
	}
	lease->move.set_flags = 0;
	if (tenure->start_ms > lease->io.now_ms)
		cycle_log(lease, LOG_NOTICE,
			  "claimed the slot; ids start in %s, at its recorded end, %s",
			  DURATION_TEXT(tenure->start_ms - lease->io.now_ms),
			  TIME_TEXT(tenure->start_ms));
	else
		cycle_log(lease, LOG_INFO, "claimed the slot until %s", TIME_TEXT(tenure->end_ms));
	return granted(lease);
}

static enum lease_action set_claimed(struct lease *lease)
{
	const struct lease_term *term = &lease->term;

	term_prepare_set(lease, term->token, term->record.tenure.start_ms,
			 term->record.tenure.end_ms);
	lease->io.set.flags = lease->move.set_flags;
	return ask(lease, LEASE_SET, on_set);
}

static enum lease_action on_revoked_to_move(struct lease *lease)
{
	lease->move.left.phase = LEASE_RELEASING;
	lease->move.left.revoked_end_ms = lease->io.revoke.end_ms;
	return set_claimed(lease);
}

/* Rule 5: the generation is the one that this cycle read before its write. */
static enum lease_action grant(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	const struct tenure *tenure = &term->record.tenure;

	/* After a rewind the module no longer shows the old slot's last id, so ask for it first. */
	if (lease->move.state == MOVE_CLAIMING && lease->move.set_flags & SNOWFLAKE_SET_REWIND)
		return term_revoke(lease, on_revoked_to_move);
	if (term->phase == LEASE_CLAIMING)
		return set_claimed(lease);
	jump_trust(lease, term->record.booted_ms);
	/* The grant was adopted without this store's stamp, and an extension cannot add it. */
	if (memcmp(term->token, lease->io.info.token, sizeof(term->token)) != 0) {
		term_prepare_set(lease, term->token, term->granted_start_ms, tenure->end_ms);
		return ask(lease, LEASE_SET, on_extended);
	}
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
		term_forget(lease);
		return cycle_begin(lease);
	}
	term->record = io->record;
	term->version = io->version;
	term->acked_version = io->version;
	term->outstanding = false;
	term->written_ms = lease->asked_ms;
	term_make_sure(lease);
	return grant(lease);
}

/* Rule 4: every write names the record that it replaces. */
static enum lease_action swap(struct lease *lease)
{
	lease->io.slot = lease->term.slot;
	lease->io.replaced = lease->term.record;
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
		term_forget(lease);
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

/* Rule 12. Nobody has held the slot since we did, so the time up to the repair's floor is ours. */
static void take_repaired(const struct lease *lease, struct record *record)
{
	const struct lease_term *term = &lease->term;
	int64_t end_ms = max64(record->tenure.end_ms, term->granted_end_ms);

	*record = (struct record){
		.state = RECORD_HELD,
		.tenure = { .start_ms = term->granted_start_ms, .end_ms = end_ms },
		.booted_ms = lease->clock.state == JUMP_UNKNOWN ? 0 : lease->clock.booted_ms,
	};
	snprintf(record->tenure.host, sizeof(record->tenure.host), "%s", lease->settings.host);
}

enum lease_action write_record(struct lease *lease)
{
	struct lease_term *term = &lease->term;
	struct lease_io *io = &lease->io;
	struct record *record = &io->record;
	int64_t jump_ms;

	if (term->phase == LEASE_RELEASING)
		return write_release(lease);

	jump_ms = jump_measure(lease);
	/* The half second rounds the figure, so that it reads the same at each retry. */
	if (jump_ms)
		return cycle_retry(lease,
				   "correct it, or if it is right, run 'snowflaked confirm-clock'",
				   "the clock jumped %s forward", DURATION_TEXT(jump_ms + 500));
	if (io->now_ms < io->info.epoch_ms || io->now_ms >= io->info.end_ms)
		return cycle_retry(lease, "correct the clock",
				   "the clock is outside the time field, %s to %s",
				   TIME_TEXT(io->info.epoch_ms), TIME_TEXT(io->info.end_ms));

	/* Rule 1. */
	*record = term->record;
	if (term->phase == LEASE_HOLDING && record_is_repaired(record)) {
		take_repaired(lease, record);
	} else if (!term_is_ours(term, record)) {
		record_begin(record, &io->header, RECORD_HELD, lease->settings.host);
		/* A clock that is stepped up to the start wastes none of the slot's time. */
		record->booted_ms = record->tenure.start_ms - io->uptime_ms;
	}
	token_stamp(term->token, &io->identity);
	memcpy(record->token, term->token, sizeof(record->token));
	record->tenure.end_ms =
		max64(record->tenure.end_ms,
		      min64(ids_now_ms(io) + lease->settings.window_ms, RECORD_TIME_MAX));
	record->booted_ms = max64(record->booted_ms, term_booted_for(lease, record->tenure.end_ms));
	record->renew_ms = renew_ms(lease);
	return swap(lease);
}

enum lease_action write_claim(struct lease *lease)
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
	io->record.booted_ms = term_booted_for(lease, io->record.tenure.end_ms);
	jump_expect_by_module(lease);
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

enum lease_action write_give_back(struct lease *lease, int64_t end_ms)
{
	term_prepare_set(lease, lease->term.token, lease->term.granted_start_ms, end_ms);
	return ask(lease, LEASE_SET, on_shortened);
}
