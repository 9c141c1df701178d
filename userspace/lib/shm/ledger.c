// SPDX-License-Identifier: MIT
/* The rules that keep loans apart, from each other and from the slot's next holder. */
#include "core/state.h"
#include "ledger.h"
#include "placement.h"
#include "slots.h"

void snowflake_ledger_reset(struct shm_ledger *ledger)
{
	memset(ledger->slot_end_ms, 0, sizeof(ledger->slot_end_ms));
	ledger->left_end_ms = 0;
	ledger->loans = 0;
}

int snowflake_ledger_frame(const struct sf_core *core, s64 now_ms, s64 floor_ms,
			   const struct loan_request *request, struct loan *loan)
{
	int err = sf_state_errno(sf_core_state(core, now_ms));

	*loan = (struct loan){ core->layout, core->dc, core->worker, .now_ms = now_ms };
	if (!request->width || request->width > LOAN_MAX_WIDTH || !request->length_ms ||
	    request->length_ms > LOAN_MAX_LENGTH_MS)
		return -EINVAL;
	if (err)
		return err;
	if (request->now_ms < now_ms - LOAN_MAX_SKEW_MS ||
	    request->now_ms > now_ms + LOAN_MAX_SKEW_MS)
		return -EL2NSYNC;
	if (request->start_ms >= request->now_ms + request->length_ms)
		return -EINVAL;

	/* It starts by the borrower's clock, which then need not wait for ours. */
	floor_ms = sf_max(floor_ms, sf_max(core->not_before_ms, (s64)core->layout.epoch_ms));
	loan->not_before_ms = sf_max(sf_max(request->now_ms, request->start_ms), floor_ms);
	/* The time that the request took to arrive is not part of the length. */
	loan->not_after_ms = sf_min(sf_max(request->now_ms, now_ms) + request->length_ms,
				    sf_min(core->not_after_ms, sf_layout_end_ms(&core->layout)));
	return loan->not_before_ms < loan->not_after_ms ? 0 : -EKEYEXPIRED;
}

static bool take_column(struct shm_ledger *ledger, u32 column, const struct loan *loan)
{
	s64 end_ms = ledger->column_end_ms[column];

	return end_ms <= loan->not_before_ms &&
	       atomic_compare_exchange_strong(&ledger->column_end_ms[column], &end_ms,
					      loan->not_after_ms);
}

int snowflake_ledger_take(struct shm_ledger *ledger, const struct loan_request *request,
			  struct loan *loan)
{
	u32 unit = ledger_unit(&loan->layout), taken = 0;
	struct columns place;

	/* If another lender gets into the run first, the part before that will do. */
	while (!taken) {
		int err = snowflake_place_loan(ledger, request, loan, &place);

		if (err)
			return err;
		for (; taken < place.count && take_column(ledger, place.first + taken, loan);
		     taken++)
			ledger->holder[place.first + taken] = loan_holder(request);
	}
	loan->first_seq = ledger_lendable(&loan->layout) + place.first * unit;
	loan->width = taken * unit;
	ledger->loans++;
	return 0;
}

void snowflake_ledger_usage(const struct shm_ledger *ledger, const struct sf_layout *layout,
			    s64 now_ms, struct loan_usage *usage)
{
	*usage = (struct loan_usage){ ledger_lendable(layout), .loans = ledger->loans };
	for (u32 i = 0; i < ledger_columns(layout); i++) {
		if (ledger->column_end_ms[i] <= now_ms)
			continue;
		if (ledger->holder[i] & LEDGER_LONG)
			usage->lent_long += ledger_unit(layout);
		else
			usage->lent_short += ledger_unit(layout);
	}
}

void snowflake_ledger_after_info(const struct shm_ledger *ledger, s64 slot_end_ms,
				 struct snowflake_info *info)
{
	s64 left_end_ms = ledger->left_end_ms;

	if (slot_end_ms > info->not_after_ms)
		info->last_ms = sf_max(info->last_ms, slot_end_ms - 1);
	info->last_ms = sf_max(info->last_ms, left_end_ms - 1);
}

void snowflake_ledger_after_set(struct shm_ledger *ledger, s64 slot_end_ms,
				const struct snowflake_set *set)
{
	if (set->flags & SNOWFLAKE_SET_REWIND)
		ledger->left_end_ms = 0;
	else
		shm_raise(&ledger->left_end_ms, slot_end_ms);
}

void snowflake_ledger_after_revoke(s64 slot_end_ms, struct snowflake_revoke *revoke)
{
	revoke->end_ms = sf_max(revoke->end_ms, slot_end_ms);
}
