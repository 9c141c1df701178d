// SPDX-License-Identifier: MIT
/*
 * A host whose generator lends: the real ledger, and two services that take the
 * steps of shm/lend.c in between the daemon's. A loan keeps its window open, so
 * windows.c checks it against the store and the slot's other holders.
 */
#include "shm/ledger.h"
#include "shm/slots.h"
#include "sim.h"

#define SEQ_BITS 4

struct service {
	enum {
		IDLE,
		FRAMED,
		TAKEN,
		WRITTEN
	} stage;
	struct loan_request request;
	struct loan loan;
	uint64_t generation;
};

struct lender {
	struct shm_ledger ledger; /* slot_end_ms goes by the worker */
	struct service services[2];
	struct loan answered[64]; /* the latest */
	unsigned int answers;
};

void lender_add(struct host *host)
{
	host->world->header.seq_bits = SEQ_BITS;
	host->lender = must_alloc(1, sizeof(*host->lender));
}

void lender_boot(struct host *host)
{
	memset(host->lender, 0, sizeof(*host->lender));
	host->module.core.seq_lent = ledger_lendable(&host->module.core.layout);
}

static bool frame(struct host *host, struct service *service)
{
	struct world *world = host->world;
	const struct sf_core *core = &host->module.core;
	int64_t now_ms = host_clock_ms(host);

	service->request = (struct loan_request){
		.now_ms = now_ms + world_below(world, 4400) - 2200,
		.start_ms = world_below(world, 2) * service->loan.not_after_ms,
		.length_ms = 1 + world_below(world, LOAN_MAX_LENGTH_MS >> world_below(world, 10)),
		.width = 1 + world_below(world, 3),
	};
	service->generation = core->generation;
	return !snowflake_ledger_frame(core, now_ms, 0, &service->request, &service->loan);
}

static bool overlap(const struct loan *a, const struct loan *b)
{
	return a->worker == b->worker && a->first_seq < b->first_seq + b->width &&
	       b->first_seq < a->first_seq + a->width && a->not_before_ms < b->not_after_ms &&
	       b->not_before_ms < a->not_after_ms;
}

static void answer(struct host *host, const struct loan *loan)
{
	struct lender *lender = host->lender;

	for (size_t i = 0; i < ARRAY_SIZE(lender->answered); i++) {
		if (overlap(loan, &lender->answered[i]) && !host->world->promise_void)
			world_violate(host->world, "two loans of %s overlap", host->name);
	}
	lender->answered[lender->answers++ % ARRAY_SIZE(lender->answered)] = *loan;
	host->world->count.loans++;
	window_lend(host, loan->not_before_ms, loan->not_after_ms);
}

void lender_step(struct host *host)
{
	struct world *world = host->world;
	struct shm_ledger *ledger = &host->lender->ledger;
	struct service *service = &host->lender->services[world_below(world, 2)];
	struct loan *loan = &service->loan;

	/* It is killed. */
	if (!world_below(world, 50))
		service->stage = IDLE;

	switch (service->stage) {
	case IDLE:
		service->stage = frame(host, service) ? FRAMED : IDLE;
		break;
	case FRAMED:
		service->stage =
			snowflake_ledger_take(ledger, &service->request, loan) ? IDLE : TAKEN;
		break;
	case TAKEN:
		shm_raise(&ledger->slot_end_ms[loan->worker], loan->not_after_ms);
		service->stage = WRITTEN;
		break;
	case WRITTEN:
		if (service->generation == host->module.core.generation)
			answer(host, loan);
		else
			world->count.loans_overtaken++;
		service->stage = IDLE;
	}
}

void lender_after_ioctl(struct host *host, const struct sf_core *before)
{
	struct shm_ledger *ledger = &host->lender->ledger;
	struct lease_io *io = &host->lease.io;
	int64_t end_ms = ledger->slot_end_ms[before->worker];

	if (host->action == LEASE_SET)
		snowflake_ledger_after_set(ledger, end_ms, &io->set);
	else if (host->action == LEASE_REVOKE)
		snowflake_ledger_after_revoke(end_ms, &io->revoke);
	else if (host->action == LEASE_INFO)
		snowflake_ledger_after_info(ledger, end_ms, &io->info);
}
