/* SPDX-License-Identifier: MIT */
/*
 * What a file has lent. "snowflake-shm 2" is format 1 followed by a ledger.
 *
 * The lent half of the sequence is cut into columns, of one sequence number
 * each in the default layout. A column has an end, which only grows. A loan
 * takes a column by moving that end, with one compare-and-swap, from no later
 * than the loan's start to the loan's end. So no two loans overlap, on any slot,
 * and a lender that dies or stops at any point only wastes what it took.
 *
 * A loan must also be counted when its grant is revoked or shortened. The lender
 * raises the slot's end here, and then reads the grant again: it answers only if
 * the generation is unchanged. An admin changes the grant, and then reads the
 * slot's end. Whichever comes second sees what the other did.
 *
 * Nothing here reads a clock or a file, so the simulation runs it too.
 */
#ifndef SNOWFLAKE_SHM_LEDGER_H
#define SNOWFLAKE_SHM_LEDGER_H

#include "core/core.h"
#include "format.h"
#include "programs/loans.h"

#define SHM_LENDING_MAGIC SHM_FORMAT "2\n"

#define LEDGER_COLUMNS 2048
/* In a column's holder; the other bits are the account's. */
#define LEDGER_LONG 1U

struct shm_ledger {
	_Atomic s64 column_end_ms[LEDGER_COLUMNS];
	_Atomic u32 holder[LEDGER_COLUMNS]; /* of the last loan; it only affects fairness */

	/* The end of all loans on the slot that has this index in struct shm_file. */
	_Atomic s64 slot_end_ms[SHM_SLOTS];
	/* The same for the slots that the file has left since the last rewind. */
	_Atomic s64 left_end_ms;
	/* When the grant was last set. Another generator may have had the slot until then. */
	_Atomic s64 set_ms;
	_Atomic u64 loans;
};

_Static_assert(sizeof(struct shm_ledger) == 57368, "this is not format 2");

static inline bool shm_header_lends(const struct shm_header *header)
{
	return !memcmp(header->magic, SHM_LENDING_MAGIC, sizeof(header->magic));
}

/* How many sequence numbers, at the top of each millisecond, a lending file keeps for loans. */
static inline u32 ledger_lendable(const struct sf_layout *layout)
{
	return (1U << layout->seq_bits) / 2;
}

static inline u32 ledger_columns(const struct sf_layout *layout)
{
	return sf_min(ledger_lendable(layout), LEDGER_COLUMNS);
}

/* The sequence numbers in one column. */
static inline u32 ledger_unit(const struct sf_layout *layout)
{
	return ledger_lendable(layout) / ledger_columns(layout);
}

/* For a file of another boot. The columns stay, since borrowers outlive the lender's boot. */
void snowflake_ledger_reset(struct shm_ledger *ledger);

/*
 * Judges @request against the grant of @core, and fills in @loan but for its
 * sequence numbers. It starts no earlier than @floor_ms.
 */
int snowflake_ledger_frame(const struct sf_core *core, s64 now_ms, s64 floor_ms,
			   const struct loan_request *request, struct loan *loan);

/* Takes sequence numbers for a @loan that is framed. -EDQUOT, -ENOSPC. */
int snowflake_ledger_take(struct shm_ledger *ledger, const struct loan_request *request,
			  struct loan *loan);

void snowflake_ledger_usage(const struct shm_ledger *ledger, const struct sf_layout *layout,
			    s64 now_ms, struct loan_usage *usage);

/*
 * A loan cannot be called back, so its end counts as the slot's newest id once
 * the grant no longer covers it. Call these when the change is committed, or the
 * core has been read for @info. @slot_end_ms is for the slot that it had before.
 */
void snowflake_ledger_after_info(const struct shm_ledger *ledger, s64 slot_end_ms,
				 struct snowflake_info *info);
void snowflake_ledger_after_set(struct shm_ledger *ledger, s64 slot_end_ms,
				const struct snowflake_set *set);
void snowflake_ledger_after_revoke(s64 slot_end_ms, struct snowflake_revoke *revoke);

#endif /* SNOWFLAKE_SHM_LEDGER_H */
