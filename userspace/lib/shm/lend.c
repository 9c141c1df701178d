// SPDX-License-Identifier: MIT
/* Making a loan from a shared file. ledger.h explains the order of the steps. */
#include "device/handle.h"
#include "generator.h"
#include "ledger.h"
#include "slots.h"

struct attempt {
	const struct loan_request *request;
	struct loan *loan;
	u64 generation;
};

static int write_down(const struct shm_view *view, void *arg)
{
	struct attempt *attempt = arg;
	struct loan *loan = attempt->loan;
	s64 now_ms = sf_ns_to_ms(view->now_ns), floor_ms;
	int err, slot;

	if (!view->ledger)
		return -EOPNOTSUPP;
	slot = snowflake_slots_find(view->file, view->core->dc, view->core->worker);
	/* A borrower whose clock is behind must not reach back to the slot's earlier users. */
	floor_ms = sf_min((s64)view->ledger->set_ms, now_ms);
	if (slot >= 0)
		floor_ms = sf_max(floor_ms, view->file->slots[slot].last_ms + 1);
	err = snowflake_ledger_frame(view->core, now_ms, floor_ms, attempt->request, loan);
	if (err)
		return err;
	if (slot < 0)
		return -EUCLEAN;
	err = snowflake_ledger_take(view->ledger, attempt->request, loan);
	if (err)
		return err;
	shm_raise(&view->ledger->slot_end_ms[slot], loan->not_after_ms);
	attempt->generation = view->core->generation;
	return 0;
}

static int confirm(const struct shm_view *view, void *arg)
{
	return view->core->generation == ((struct attempt *)arg)->generation ? 0 : -ECANCELED;
}

int snowflake_lend(struct snowflake *sf, const struct loan_request *request, struct loan *loan)
{
	struct shm_generator *generator = sf->source->generator;
	struct attempt attempt = { .request = request, .loan = loan };
	int err;

	if (!generator)
		return -EOPNOTSUPP;
	do {
		err = snowflake_generator_look(generator, write_down, &attempt);
		if (!err)
			err = snowflake_generator_look(generator, confirm, &attempt);
	} while (err == -ECANCELED);
	return err;
}

static int measure(const struct shm_view *view, void *usage)
{
	if (!view->ledger)
		return -EOPNOTSUPP;
	snowflake_ledger_usage(view->ledger, &view->core->layout, sf_ns_to_ms(view->now_ns), usage);
	return 0;
}

int snowflake_loan_usage(struct snowflake *sf, struct loan_usage *usage)
{
	struct shm_generator *generator = sf->source->generator;

	return generator ? snowflake_generator_look(generator, measure, usage) : -EOPNOTSUPP;
}
