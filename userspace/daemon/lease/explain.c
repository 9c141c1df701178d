// SPDX-License-Identifier: MIT
/* What the daemon is waiting for, as snowflakectl status shows it. */
#include <stdio.h>

#include "lease.h"

static void explain_start(const struct lease *lease, char text[LEASE_TEXT_SIZE])
{
	const struct record *record = &lease->term.record;
	int64_t start_ms = lease->term.granted_start_ms;
	const char *before = record->history_len && record->history->end_ms == start_ms ?
				     record->history->host :
				     NULL;
	size_t len = snprintf(text, LEASE_TEXT_SIZE, "ids start at %s, ", TIME_TEXT(start_ms));
	size_t room = LEASE_TEXT_SIZE - len;

	text += len;
	if (start_ms == lease->io.header.floor_ms)
		snprintf(text, room, "the store's floor; wait, or correct the clock if it is slow");
	else if (!before)
		snprintf(text, room,
			 "the floor of a repair; wait, or correct the clock if it is slow");
	else if (record_is_delay(before))
		snprintf(
			text, room,
			"because an admin delayed the slot; wait, or if that was a mistake, run 'snowflaked delay --undo %u'",
			lease->term.slot.worker);
	else if (start_ms - lease->io.now_ms <= lease->settings.window_ms)
		snprintf(text, room,
			 "when the last window of %s ends; after a crash this wait is normal%s",
			 before,
			 lease->settings.shared_store ? ", and worker = auto avoids it" : "");
	else
		snprintf(
			text, room,
			"the end of the last window of %s, which is over a window away; correct the clock if it is slow, and else run 'snowflaked move'",
			before);
}

void lease_explain(const struct lease *lease, const struct snowflake_info *info,
		   char text[LEASE_TEXT_SIZE])
{
	snprintf(text, LEASE_TEXT_SIZE, "%s", lease->problem);
	if (!*text && info->state == SNOWFLAKE_STATE_CLOCK_BEHIND &&
	    info->not_before_ms > info->last_ms)
		explain_start(lease, text);
}
