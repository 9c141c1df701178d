// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "common/advice.h"
#include "common/snapshot.h"
#include "hold.h"
#include "jump.h"
#include "repair.h"
#include "term.h"
#include "write.h"

/* So many tries, which take some seconds, before a host takes another slot than its own. */
#define AWAIT_TRIES 5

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
		lease, "find them with 'snowflakectl audit'",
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
	return cycle_retry(lease, "leaving it the slot",
			   "a copy of this host writes with the same token");
}

static enum lease_action on_fenced(struct lease *lease)
{
	return cycle_fail(lease, FENCE_REMEDY, FENCE_PROBLEM,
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
	memcpy(lease->io.set.token, FENCE_MARK, TOKEN_STAMP_SIZE);
	return ask(lease, LEASE_SET, on_fenced);
}

/* A grant stays in force: whoever took the slot starts at its end. */
static enum lease_action lose_slot(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	enum lease_phase phase = term->phase;
	const struct record *record = &lease->io.record;

	if (phase == LEASE_RELEASING && record->state == RECORD_HELD &&
	    !record_is_repaired(record) &&
	    max64(record->tenure.start_ms, term->granted_start_ms) < term->revoked_end_ms)
		cycle_log(
			lease, LOG_ERR,
			"%s holds time that this host had: the store went back or is another one, and ids may have been repeated",
			record->tenure.host);
	term_forget(lease);
	if (phase == LEASE_CLAIMING)
		return cycle_lost_race(lease);
	if (phase == LEASE_RELEASING) {
		cycle_log(lease, LOG_INFO, "revoked the grant; the slot is no longer this host's");
		return cycle_begin(lease);
	}
	lease->contested = true;
	if (record->state == RECORD_HELD || record->state == RECORD_RESERVED)
		return cycle_retry(lease, "snowflaked claims one again by itself",
				   "lost the slot to %s", record->tenure.host);
	return cycle_retry(lease, "snowflaked claims one again by itself",
			   "lost the slot, which is now free");
}

/* Rule 9. */
static enum lease_action adopt(struct lease *lease)
{
	const struct slot *wanted = &lease->settings.slot;
	struct lease_term *term = &lease->term;

	term->phase = LEASE_HOLDING;
	if (!record_is_repaired(&term->record))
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

/* Rule 12. An id that the admin named, and that is still to come here, is somebody else's. */
static bool may_resume(const struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	const struct lease_io *io = &lease->io;

	return record_is_repaired(&io->record) && term->granted_end_ms > term->granted_start_ms &&
	       is_sure(lease, io->record.booted_ms) &&
	       repair_named_ms(&io->record) <= max64(io->now_ms, io->info.last_ms) + 1;
}

static enum lease_action resume_repaired(struct lease *lease)
{
	struct lease_term *term = &lease->term;

	term->record = lease->io.record;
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

/* Rule 13. The grant may be good in the store that gave it, so it is left alone. */
static bool is_wrong_store(const struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	const struct lease_io *io = &lease->io;

	if (term->phase != LEASE_ADOPTING || term_has_our_token(term, &io->record))
		return false;
	if (token_is_stamped(term->token))
		return token_is_foreign(term->token, &io->identity);
	return term->granted_start_ms < io->header.floor_ms && !grant_is_fenced(&io->info) &&
	       went_back(term, &io->record, io->version);
}

static enum lease_action await_slot(struct lease *lease)
{
	return cycle_retry(lease, REMEDY_AWAITED, "the slot has yet to come from the old store");
}

/* Rule 14. Our token in the closed record tells migrate that its holder has come over. */
static enum lease_action on_awaited(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	struct lease_io *io = &lease->io;
	struct record repaired = io->record;

	/* A slot that we have renewed here closes again only by a repair. */
	record_reopen(&repaired);
	if (term->phase == LEASE_HOLDING && went_back(term, &repaired, io->version))
		return fence(lease);
	if (!term_has_our_token(term, &io->record)) {
		io->replaced = io->record;
		memcpy(io->record.token, term->token, sizeof(term->token));
		return ask(lease, LEASE_SWAP, await_slot);
	}
	if (lease->settings.slot.worker == term->slot.worker ||
	    (lease->failures_in_row < AWAIT_TRIES &&
	     term->granted_end_ms - io->now_ms > renew_ms(lease)))
		return await_slot(lease);
	term_forget(lease);
	return cycle_begin(lease);
}

static enum lease_action on_record(struct lease *lease)
{
	struct lease_term *term = &lease->term;
	const struct lease_io *io = &lease->io;
	bool granted = term->phase == LEASE_ADOPTING || term->phase == LEASE_HOLDING;
	bool still_to_claim = term->phase == LEASE_CLAIMING && io->version == term->version &&
			      record_equal(&io->record, &term->record);

	/* Nobody can claim a record while it is damaged. */
	if ((io->result == STORE_MISSING || io->result == STORE_CORRUPT) &&
	    is_sure(lease, io->now_ms))
		term_make_sure(lease);
	if (io->result)
		return cycle_store_failed(lease, "read the slot's record");
	if (is_wrong_store(lease))
		return cycle_refuse(
			lease,
			REMEDY_WRONG_STORE "; if the right one is lost, run 'snowflaked release'",
			"this host's grant came from another store, and runs on until %s",
			TIME_TEXT(term->granted_end_ms));
	if (granted && record_is_awaited(&io->record) && !grant_is_fenced(&io->info))
		return on_awaited(lease);
	if (granted && record_has_moved(&io->record))
		return cycle_refuse(lease, REMEDY_MOVED, "the slot has moved to %s",
				    io->record.tenure.host);
	if (granted && may_resume(lease))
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
