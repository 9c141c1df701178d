// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/util.h"
#include "uids.h"

/* The same bits are the same id, whether they were written as a ULID or as a UUID. */
struct uid {
	uint8_t bytes[SNOWFLAKE_UID_SIZE];
	uint8_t kind;
};

int uids_add(struct uids *uids, const struct id_bits *id)
{
	if (uids->count == uids->capacity) {
		size_t capacity = uids->capacity + uids->capacity / 4 + 1024;
		struct uid *list = reallocarray(uids->list, capacity, sizeof(*list));

		if (!list)
			return -ENOMEM;
		uids->list = list;
		uids->capacity = capacity;
	}
	memcpy(uids->list[uids->count].bytes, id->bytes, sizeof(id->bytes));
	uids->list[uids->count++].kind = id->kind;
	return 0;
}

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, SNOWFLAKE_UID_SIZE);
}

static size_t run_end(const struct uids *uids, size_t start)
{
	size_t end = start + 1;

	while (end < uids->count && !compare(&uids->list[start], &uids->list[end]))
		end++;
	return end;
}

/* The common kinds are not decoded in full, which would take longer than all the rest. */
static int64_t time_of(const struct uid *uid)
{
	unsigned int version = uid->bytes[8] >> 6 == 2 ? uid->bytes[6] >> 4 : 0;
	struct snowflake_decoded decoded;
	int64_t ms = 0;

	if (uid->kind == SNOWFLAKE_KIND_ULID || version == 7) {
		for (size_t i = 0; i < 6; i++)
			ms = ms << 8 | uid->bytes[i];
		return ms;
	}
	if (version == 4)
		return SNOWFLAKE_NO_TIME;
	snowflake_decode_uuid(uid->bytes, &decoded);
	return decoded.unix_ms;
}

void uids_total(struct uids *uids, int64_t now_ms, struct snowflake_audit_totals *totals)
{
	*totals = (struct snowflake_audit_totals){
		.ids = uids->count,
		.first_ms = SNOWFLAKE_NO_TIME,
		.last_ms = SNOWFLAKE_NO_TIME,
	};
	if (uids->count)
		qsort(uids->list, uids->count, sizeof(*uids->list), compare);
	for (size_t start = 0, end; start < uids->count; start = end) {
		int64_t ms = time_of(&uids->list[start]);

		end = run_end(uids, start);
		totals->distinct++;
		totals->duplicated += end - start > 1;
		totals->future += ms > now_ms;
		if (ms != SNOWFLAKE_NO_TIME &&
		    (totals->last_ms == SNOWFLAKE_NO_TIME || ms < totals->first_ms))
			totals->first_ms = ms;
		totals->last_ms = max64(totals->last_ms, ms);
	}
}

void uids_report(const struct uids *uids, unsigned int finding, int64_t now_ms,
		 void (*report)(void *context, const struct id_bits *id, uint64_t count),
		 void *context)
{
	for (size_t start = 0, end; start < uids->count; start = end) {
		const struct uid *uid = &uids->list[start];
		struct id_bits id = { .kind = uid->kind };

		end = run_end(uids, start);
		memcpy(id.bytes, uid->bytes, sizeof(id.bytes));
		if (finding == SNOWFLAKE_FINDING_DUPLICATE ? end - start > 1 :
							     time_of(uid) > now_ms)
			report(context, &id, end - start);
	}
}
