// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "hold.h"
#include "jump.h"
#include "term.h"
#include "write.h"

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

static enum lease_action on_revoked(struct lease *lease)
{
	lease->term.phase = LEASE_RELEASING;
	lease->term.revoked_end_ms = lease->io.revoke.end_ms;
	return hold_continue(lease);
}

enum lease_action hold_leave(struct lease *lease)
{
	return term_revoke(lease, on_revoked);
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

	term_forget(lease);
	lease->contested = true;
	if (holding)
		return term_revoke(lease, on_revoked_for_copy);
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

	term_prepare_set(lease, lease->io.random.token, end_ms, end_ms);
	return ask(lease, LEASE_SET, on_fenced);
}

/* A grant stays in force: whoever took the slot starts at its end. */
static enum lease_action lose_slot(struct lease *lease)
{
	enum lease_phase phase = lease->term.phase;
	const struct record *record = &lease->io.record;

	term_forget(lease);
	if (phase == LEASE_CLAIMING)
		return cycle_lost_race(lease);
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
	jump_trust(lease, term->record.booted_ms);
	jump_expect_by_module(lease);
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
		.booted_ms = lease->clock.state == JUMP_UNKNOWN ? 0 : lease->clock.booted_ms,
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
	       term_booted_for(lease, record->tenure.end_ms) > record->booted_ms + renew_ms(lease);
}

static bool went_back(const struct lease_term *term, const struct record *record, uint64_t version)
{
	if (term->phase != LEASE_ADOPTING && term->phase != LEASE_HOLDING)
		return false;
	/* A grant that only waited for a delay has lost nothing if the delay was taken back. */
	if (term->granted_end_ms == term->granted_start_ms && record->state == RECORD_RELEASED &&
	    term_has_our_token(term, record))
		return false;
	if ((version < term->acked_version && !record_is_repaired(record)) ||
	    record->tenure.end_ms < term->granted_end_ms)
		return true;
	return !term_is_ours(term, record) && record->tenure.start_ms < term->granted_end_ms;
}

static enum lease_action on_record(struct lease *lease)
{
	struct lease_term *term = &lease->term;
	const struct lease_io *io = &lease->io;
	bool still_to_claim = term->phase == LEASE_CLAIMING && io->version == term->version;

	/* Nobody can claim a record while it is damaged. */
	if ((io->result == STORE_MISSING || io->result == STORE_CORRUPT) &&
	    is_sure(lease, io->now_ms))
		term_make_sure(lease);
	if (io->result)
		return cycle_store_failed(lease, "read the slot's record");
	if (record_is_repaired(&io->record) && term->phase != LEASE_RELEASING &&
	    term->granted_end_ms > term->granted_start_ms && is_sure(lease, io->record.booted_ms))
		return resume_repaired(lease);
	if (went_back(term, &io->record, io->version))
		return fence(lease);
	if (!term_is_ours(term, &io->record) && !still_to_claim)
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
