// SPDX-License-Identifier: MIT
/* Changes to a record, and questions about one. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "record.h"
#include "common/util.h"

int64_t record_next_start(const struct record *record, const struct store_header *header)
{
	return max64(record->tenure.end_ms, header->floor_ms);
}

static void push_tenure(struct record *record)
{
	struct tenure *newest = record->history;

	if (record->history_len < RECORD_HISTORY)
		record->history_len++;
	memmove(newest + 1, newest, (record->history_len - 1) * sizeof(*newest));
	*newest = record->tenure;
}

static void remember_tenure(struct record *record)
{
	const struct tenure *tenure = &record->tenure;
	struct tenure *newest = record->history;

	if (tenure->end_ms <= tenure->start_ms)
		return;
	/* One entry for a run of reboots, so that they do not push other hosts out. */
	if (record->history_len && newest->end_ms == tenure->start_ms &&
	    !strcmp(newest->host, tenure->host)) {
		newest->end_ms = tenure->end_ms;
		return;
	}
	push_tenure(record);
}

void record_begin(struct record *record, const struct store_header *header, enum record_state state,
		  const char *host)
{
	int64_t start_ms = record_next_start(record, header);

	remember_tenure(record);
	record_release(record, start_ms);
	record->state = state;
	record->tenure.start_ms = start_ms;
	snprintf(record->tenure.host, sizeof(record->tenure.host), "%s", host);
}

void record_release(struct record *record, int64_t end_ms)
{
	record->state = RECORD_RELEASED;
	record->tenure.end_ms = end_ms;
	record->renew_ms = 0;
	record->booted_ms = 0;
	memset(record->token, 0, sizeof(record->token));
}

static bool ends_in(const char *host, const char *mark)
{
	size_t len = strlen(host);

	return len >= strlen(mark) && !strcmp(host + len - strlen(mark), mark);
}

bool record_is_delay(const char *host)
{
	return ends_in(host, RECORD_DELAYED) || record_is_issued(host);
}

bool record_is_issued(const char *host)
{
	return ends_in(host, RECORD_ISSUED);
}

static bool same_tenure(const struct tenure *a, const struct tenure *b)
{
	return a->start_ms == b->start_ms && a->end_ms == b->end_ms && !strcmp(a->host, b->host);
}

bool record_equal(const struct record *a, const struct record *b)
{
	bool equal = a->state == b->state && !memcmp(a->token, b->token, sizeof(a->token)) &&
		     same_tenure(&a->tenure, &b->tenure) && a->renew_ms == b->renew_ms &&
		     a->booted_ms == b->booted_ms && a->history_len == b->history_len;

	for (unsigned int i = 0; equal && i < a->history_len; i++)
		equal = same_tenure(&a->history[i], &b->history[i]);
	return equal;
}

static const char *const former_states[] = {
	[RECORD_UNUSED] = " (was unused)",
	[RECORD_HELD] = " (was held)",
	[RECORD_RELEASED] = " (was released)",
	[RECORD_RESERVED] = " (was reserved)",
};

void record_close(struct record *record, const char *whereabouts)
{
	struct tenure *tenure = &record->tenure;

	if (record->state != RECORD_UNUSED)
		push_tenure(record);
	snprintf(tenure->host, sizeof(tenure->host), "%.110s%s", whereabouts,
		 former_states[record->state]);
	tenure->start_ms = RECORD_TIME_MAX;
	tenure->end_ms = RECORD_TIME_MAX;
	record->state = RECORD_RESERVED;
}

void record_reopen(struct record *record)
{
	struct tenure *newest = record->history;

	if (!record->history_len) {
		*record = (struct record){ .state = RECORD_UNUSED };
		return;
	}
	record->state = RECORD_HELD;
	while (record->state < RECORD_RESERVED &&
	       !ends_in(record->tenure.host, former_states[record->state]))
		record->state++;
	record->tenure = *newest;
	memmove(newest, newest + 1, --record->history_len * sizeof(*newest));
}

bool record_is_closed(const struct record *record)
{
	return record->tenure.start_ms == RECORD_TIME_MAX;
}

bool record_is_awaited(const struct record *record)
{
	return record_is_closed(record) &&
	       !strncmp(record->tenure.host, RECORD_AWAITED, strlen(RECORD_AWAITED));
}

bool record_has_moved(const struct record *record)
{
	return record_is_closed(record) &&
	       !strncmp(record->tenure.host, RECORD_MOVED, strlen(RECORD_MOVED));
}

bool record_is_repaired(const struct record *record)
{
	static const uint8_t none[SNOWFLAKE_TOKEN_SIZE];

	return record->state == RECORD_HELD && !memcmp(record->token, none, sizeof(none));
}

const struct tenure *record_last_used(const struct record *record)
{
	const struct tenure *tenure = &record->tenure;

	/* Only a delay gives a reservation an end. */
	if (record->state != RECORD_RESERVED && tenure->end_ms > tenure->start_ms &&
	    !record_is_delay(tenure->host))
		return tenure;
	for (unsigned int i = 0; i < record->history_len; i++) {
		if (!record_is_delay(record->history[i].host))
			return &record->history[i];
	}
	return NULL;
}

int64_t record_passed_ms(const struct record *record, int64_t window_ms)
{
	const struct tenure *used = record_last_used(record);

	if (!used)
		return 0;
	/* A release records the last id. Any other end may be a whole window ahead of the clock. */
	if (used == &record->tenure && record->state == RECORD_RELEASED)
		return used->end_ms;
	return used->end_ms - window_ms;
}

static bool covers(const struct tenure *tenure, int64_t ms)
{
	return ms >= tenure->start_ms && ms < tenure->end_ms;
}

const struct tenure *record_tenure_at(const struct record *record, int64_t ms)
{
	if (covers(&record->tenure, ms) ||
	    (record->state == RECORD_RESERVED && ms >= record->tenure.start_ms))
		return &record->tenure;
	for (unsigned int i = 0; i < record->history_len; i++) {
		if (covers(&record->history[i], ms))
			return &record->history[i];
	}
	return NULL;
}

struct store_header header_from_info(const struct snowflake_info *info)
{
	return (struct store_header){
		.epoch_ms = info->epoch_ms,
		.time_bits = info->time_bits,
		.dc_bits = info->dc_bits,
		.worker_bits = info->worker_bits,
		.seq_bits = info->seq_bits,
	};
}

bool header_same_layout(const struct store_header *a, const struct store_header *b)
{
	return a->epoch_ms == b->epoch_ms && a->time_bits == b->time_bits &&
	       a->dc_bits == b->dc_bits && a->worker_bits == b->worker_bits &&
	       a->seq_bits == b->seq_bits;
}

char *header_format(const struct store_header *header, char buf[HEADER_TEXT_SIZE])
{
	snprintf(buf, HEADER_TEXT_SIZE, "%u,%u,%u,%u@%" PRId64, header->time_bits, header->dc_bits,
		 header->worker_bits, header->seq_bits, header->epoch_ms);
	return buf;
}
