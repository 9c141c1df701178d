// SPDX-License-Identifier: MIT
#include "handover.h"
#include "repair.h"
#include "token.h"

struct record handover_awaited(void)
{
	struct record record = { .state = RECORD_UNUSED };

	record_close(&record, RECORD_AWAITED);
	return record;
}

/* The holder has changed its URL, and has left its token in the new store. */
static bool has_come_over(const struct record *old, const struct record *awaited)
{
	return !record_is_repaired(old) && token_same(old->token, awaited->token);
}

enum handover handover_judge(const struct record *old, const struct record *new, bool lapsed)
{
	if (!record_is_awaited(new))
		return record_is_closed(old) ? HANDOVER_DONE : HANDOVER_SPLIT;
	if (record_is_closed(old))
		return record_has_moved(old) ? HANDOVER_READY : HANDOVER_SPLIT;
	if (old->state == RECORD_HELD && !lapsed && !has_come_over(old, new))
		return HANDOVER_HELD;
	return HANDOVER_READY;
}

struct record handover_close(const struct record *old, const char *url)
{
	char *whereabouts = TEXT(RECORD_MOVED "%s", url);
	struct record record = *old;

	for (char *at = whereabouts; *at; at++) {
		if (*at < ' ' || *at > '~')
			*at = '?';
	}
	if (!record_is_closed(old))
		record_close(&record, whereabouts);
	return record;
}

/* The slot may have been open here before its record was lost, so the later of the two counts. */
static struct record join_repaired(const struct record *old, const struct record *repaired,
				   const struct store_header *header)
{
	const struct record *named = repaired->state == RECORD_RESERVED ? repaired : old;
	struct record record = { 0 };

	record.tenure.end_ms = max64(old->tenure.end_ms, repaired->tenure.end_ms);
	record.tenure.start_ms = record.tenure.end_ms;
	if (named->state == RECORD_RESERVED)
		record_begin(&record, header, RECORD_RESERVED, named->tenure.host);
	else
		record_begin(&record, header, RECORD_RELEASED, REPAIR_HOST);
	return record;
}

struct record handover_open(const struct record *closed, const struct record *awaited,
			    const struct store_header *header, int64_t now_ms)
{
	struct record record = *closed, repaired = *awaited;

	record_reopen(&record);
	record_reopen(&repaired);
	if (repaired.state != RECORD_UNUSED)
		return join_repaired(&record, &repaired, header);
	/* It stays held for a holder that may still go on with its grant. */
	if (record.state == RECORD_HELD &&
	    (record_is_repaired(&record) ||
	     (record.tenure.end_ms <= now_ms && !has_come_over(&record, awaited))))
		record_begin(&record, header, RECORD_RELEASED, TEXT("%s", record.tenure.host));
	return record;
}
