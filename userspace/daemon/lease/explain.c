// SPDX-License-Identifier: MIT
/* What the daemon is waiting for, as snowflakectl status shows it. */
#include <stdio.h>

#include "lease.h"

static struct note explain_start(const struct lease *lease)
{
	const struct record *record = &lease->term.record;
	int64_t start_ms = lease->term.granted_start_ms;
	const char *start = TEXT("ids start at %s", TIME_TEXT(start_ms));
	const char *before = record->history->host;

	if (start_ms == lease->io.header.floor_ms)
		return note_of(TEXT("%s, the store's floor", start),
			       "wait, or correct the clock if it is slow");
	if (!record->history_len || record->history->end_ms != start_ms)
		return note_of(TEXT("%s, the floor of a repair", start),
			       "wait, or correct the clock if it is slow");
	if (record_is_delay(before))
		return note_of(
			TEXT("%s, because an admin delayed the slot", start),
			TEXT("wait, or if that was a mistake, run 'snowflaked delay --undo %s%u'",
			     record_is_issued(before) ? "--force " : "", lease->term.slot.worker));
	if (start_ms - lease->io.now_ms <= lease->settings.window_ms)
		return note_of(
			TEXT("%s, when the last window of %s ends", start, before),
			TEXT("after a crash this wait is normal%s",
			     lease->settings.shared_store ? ", and worker = auto avoids it" : ""));
	return note_of(TEXT("%s, the end of the last window of %s, which is over a window away",
			    start, before),
		       "correct the clock if it is slow, and else run 'snowflaked move'");
}

struct note lease_explain(const struct lease *lease, const struct snowflake_info *info)
{
	if (*lease->problem)
		return note_of(lease->problem, lease->remedy);
	if (info->state == SNOWFLAKE_STATE_CLOCK_BEHIND && info->not_before_ms > info->last_ms)
		return explain_start(lease);
	return note_of("", "");
}
