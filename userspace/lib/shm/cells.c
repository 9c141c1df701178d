// SPDX-License-Identifier: MIT
#include "cells.h"

#define STORE(word, value) atomic_store_explicit(word, value, memory_order_release)

#define ROUND_WORDS (sizeof(struct sf_round) / sizeof(u64))

_Static_assert(ROUND_WORDS <= SHM_HINT_WORDS, "a round must fit in a cell's hint");

union hint {
	struct sf_round round;
	u64 words[ROUND_WORDS];
};

#define COPY(to, from, field)                                                     \
	do {                                                                      \
		_Static_assert(sizeof((to)->field) == sizeof((from)->field), ""); \
		memcpy(&(to)->field, &(from)->field, sizeof((to)->field));        \
	} while (0)

/* Between a struct shm_state and a struct sf_core, in either direction. */
#define COPY_CORE(to, from)                         \
	do {                                        \
		COPY(to, from, layout);             \
		COPY(to, from, max_wait_ms);        \
		COPY(to, from, max_ahead_ms);       \
		COPY(to, from, seq_spread);         \
		COPY(to, from, generation);         \
		COPY(to, from, not_before_ms);      \
		COPY(to, from, not_after_ms);       \
		COPY(to, from, token);              \
		COPY(to, from, dc);                 \
		COPY(to, from, worker);             \
		COPY(to, from, granted);            \
		COPY(to, from, cloned);             \
		COPY(to, from, in_rollback);        \
		COPY(to, from, ran_out);            \
		COPY(to, from, spread);             \
		COPY(to, from, last_ms);            \
		COPY(to, from, slot_last_ms);       \
		COPY(to, from, cursor);             \
		COPY(to, from, limit);              \
		COPY(to, from, overflow_ms);        \
		COPY(to, from, paced_ms);           \
		COPY(to, from, advance_ns);         \
		COPY(to, from, ids_issued);         \
		COPY(to, from, ids_ahead);          \
		COPY(to, from, clock_rollbacks);    \
		COPY(to, from, sequence_overflows); \
		COPY(to, from, waits);              \
		COPY(to, from, wait_ns);            \
		COPY(to, from, refused);            \
	} while (0)

static void unpack(struct shm_copy *copy, const struct sf_round *round)
{
	const struct shm_state *state = &copy->state;

	COPY_CORE(&copy->core, state);
	copy->core.seq_lent = 0;
	copy->sharing =
		(struct sf_sharing){ state->reader, state->reader_ms, state->shared_ms, *round };

	/* A reader of b0cbeef keeps no round, but it sleeps in each one that leaves it hungry. */
	if ((u32)state->waits != state->known_waits) {
		u32 sleeps = sf_min((u32)state->waits - state->known_waits, SHM_CELLS);

		copy->sharing.round.files += sleeps;
		copy->sharing.round.hungry += sleeps;
		copy->sharing.round.short_ms = state->last_ms;
	}
}

static void pack(struct shm_copy *copy)
{
	struct shm_state *state = &copy->state;

	/* Those readers would keep a turn's ids back for ever, if nobody ended it. */
	if (state->last_ms != copy->core.last_ms) {
		state->turn = state->next_turn;
		state->next_turn.ids = 0;
	}
	COPY_CORE(state, &copy->core);
	state->known_waits = (u32)state->waits;
	state->reader = copy->sharing.reader;
	state->reader_ms = copy->sharing.reader_ms;
	state->shared_ms = copy->sharing.shared_ms;
}

/* Fletcher's sum. It includes @head, so that a whole cell of another commit fails too. */
static u64 checksum(const u64 *words, u64 head)
{
	u64 sum = ~head, sum_of_sums = 0;

#pragma GCC unroll 64
	for (size_t i = 0; i < SHM_CORE_WORDS; i++) {
		sum += words[i];
		sum_of_sums += sum;
	}
	return sum + (sum_of_sums << 32 | sum_of_sums >> 32);
}

static void write_cell(struct shm_file *file, u64 head, struct shm_copy *copy)
{
	struct shm_cell *cell = &file->cells[head % SHM_CELLS];
	const union hint hint = { copy->sharing.round };

	pack(copy);
#pragma GCC unroll 64
	for (size_t i = 0; i < SHM_CORE_WORDS; i++)
		STORE(&cell->core[i], copy->words[i]);
	for (size_t i = 0; i < ROUND_WORDS; i++)
		STORE(&cell->hint[i], hint.words[i]);
	STORE(&cell->checksum, checksum(copy->words, head));
	STORE(&cell->previous, copy->head % SHM_CELLS);
}

void snowflake_cells_reset(struct shm_file *file, const struct sf_core *core)
{
	memset(file->cells, 0, sizeof(file->cells));
	memset(file->slots, 0, sizeof(file->slots));
	write_cell(file, 0, &(struct shm_copy){ .core = *core });
	file->cells[0].ticket = 1;
	file->tickets = 1;
	file->head = 0;
}

int snowflake_cells_load(struct shm_file *file, struct shm_copy *copy)
{
	union hint hint;
	u64 sum;

	/* The cell can be reused only after the head has moved. */
	do {
		struct shm_cell *cell;

		copy->head = file->head;
		cell = &file->cells[copy->head % SHM_CELLS];
#pragma GCC unroll 64
		for (size_t i = 0; i < SHM_CORE_WORDS; i++)
			copy->words[i] = cell->core[i];
		for (size_t i = 0; i < ROUND_WORDS; i++)
			hint.words[i] = cell->hint[i];
		copy->ticket = cell->ticket;
		copy->previous = cell->previous;
		sum = cell->checksum;
	} while (file->head != copy->head);
	unpack(copy, &hint.round);
	return sum == checksum(copy->words, copy->head) ? 0 : -EUCLEAN;
}

static bool swap_ticket(struct shm_file *file, size_t index, u64 from, u64 to)
{
	return atomic_compare_exchange_strong(&file->cells[index].ticket, &from, to);
}

/* The index of a free cell from @first on, or else of the one with the oldest claim. */
static size_t claim_cell(struct shm_file *file, u64 first, u64 ticket)
{
	for (;;) {
		u64 oldest_ticket = ~0ULL;
		size_t oldest = 0;

		for (size_t i = 0; i < SHM_CELLS && oldest_ticket; i++) {
			size_t index = (first + i) % SHM_CELLS;
			u64 its = file->cells[index].ticket;

			if (its <= oldest_ticket && index != file->head % SHM_CELLS) {
				oldest_ticket = its;
				oldest = index;
			}
		}
		if (swap_ticket(file, oldest, oldest_ticket, ticket))
			return oldest;
	}
}

bool snowflake_cells_commit(struct shm_file *file, struct shm_copy *copy)
{
	u64 ticket = ++file->tickets, expected = copy->head;
	size_t index = claim_cell(file, copy->previous, ticket);
	u64 head = (expected / SHM_CELLS + 1) * SHM_CELLS + index;

	write_cell(file, head, copy);
	if (!atomic_compare_exchange_strong(&file->head, &expected, head)) {
		swap_ticket(file, index, ticket, 0);
		return false;
	}
	swap_ticket(file, copy->head % SHM_CELLS, copy->ticket, 0);
	return true;
}
