// SPDX-License-Identifier: MIT
#include "chores.h"
#include "seek.h"
#include "write.h"

#define MEMO_RETRY_MS 600000
/* Times the size of the pool, so that a large fleet lists no more often than a small one. */
#define SURVEY_EVERY_MS 300000

static enum lease_action sleep_until_renewal(struct lease *lease)
{
	const struct lease_term *term = &lease->term;
	/* A grant that is still empty waits for a delay, which an admin may take back. */
	bool waiting = term->granted_end_ms == term->granted_start_ms;

	return cycle_sleep(lease, term->written_ms + (waiting ? poll_ms(lease) : renew_ms(lease)));
}

static enum lease_action on_freed(struct lease *lease)
{
	if (!lease->io.result)
		cycle_log(lease, LOG_INFO,
			  "freed worker %u, whose holder %s has stopped renewing it",
			  lease->io.slot.worker, lease->io.record.tenure.host);
	return sleep_until_renewal(lease);
}

/* Rule 8. The end stays, and the next host to boot need not watch the slot before it claims. */
static enum lease_action on_suspect(struct lease *lease)
{
	struct lease_io *io = &lease->io;
	const struct tenure last = io->record.tenure;

	if (io->result ||
	    !pool_is_current(&lease->pool.entries[io->slot.worker], &io->record, io->version))
		return sleep_until_renewal(lease);
	io->replaced = io->record;
	record_begin(&io->record, &io->header, RECORD_RELEASED, last.host);
	return ask(lease, LEASE_SWAP, on_freed);
}

static enum lease_action free_a_lapsed_slot(struct lease *lease)
{
	struct pool_entry *entry =
		pool_next_suspect(&lease->pool, lease->io.now_ms, lease->io.uptime_ms);

	if (!entry)
		return sleep_until_renewal(lease);
	entry->suspect = false;
	return seek_read(lease, entry - lease->pool.entries, on_suspect);
}

static enum lease_action on_survey(struct lease *lease)
{
	if (!lease->io.result) {
		seek_judge_list(lease);
		pool_find_abandoned(&lease->pool, lease->io.now_ms, false);
	}
	return sleep_until_renewal(lease);
}

/* Finds the slots that have been abandoned since this host looked for its own. */
static enum lease_action survey(struct lease *lease)
{
	bool first = !lease->next_survey_ms;

	lease->next_survey_ms =
		lease->io.uptime_ms + jitter(lease, (int64_t)SURVEY_EVERY_MS * lease->pool.size);
	if (first || lease->move.state != MOVE_NONE || lease->settings.slot.worker != LEASE_AUTO)
		return sleep_until_renewal(lease);
	pool_forget(&lease->pool);
	return seek_read(lease, LEASE_AUTO, on_survey);
}

static enum lease_action on_memo(struct lease *lease)
{
	const struct lease_io *io = &lease->io;

	lease->next_memo_ms = io->result ? io->uptime_ms + MEMO_RETRY_MS : INT64_MAX;
	if (io->result)
		cycle_log(
			lease, LOG_WARNING,
			"cannot note this host's window for a later repair: %s; if the store has no memo, 'snowflaked init' adds one",
			io->cause);
	return sleep_until_renewal(lease);
}

enum lease_action chores_begin(struct lease *lease)
{
	const struct lease_io *io = &lease->io;
	int64_t window_ms = lease->settings.window_ms;
	int64_t needed_ms = max64(io->now_ms, io->info.resume_ms) + window_ms;

	/* Left by a clock that was fast. After a crash, the slot would be lost until that end. */
	if (lease->term.granted_end_ms > needed_ms + window_ms)
		return write_give_back(lease, needed_ms);
	if (io->uptime_ms >= lease->next_memo_ms)
		return ask(lease, LEASE_MEMO, on_memo);
	if (io->uptime_ms >= lease->next_survey_ms)
		return survey(lease);
	return free_a_lapsed_slot(lease);
}
