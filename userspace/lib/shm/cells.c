// SPDX-License-Identifier: MIT
#include "cells.h"

#define STORE(word, value) atomic_store_explicit(word, value, memory_order_release)

/* Fletcher's sum. It includes @head, so that a whole cell of another commit fails too. */
static u64 checksum(const u64 *words, u64 head)
{
	u64 sum = ~head, sum_of_sums = 0;

	for (size_t i = 0; i < SHM_CORE_WORDS; i++) {
		sum += words[i];
		sum_of_sums += sum;
	}
	return sum + (sum_of_sums << 32 | sum_of_sums >> 32);
}

static void write_cell(struct shm_file *file, u64 head, const struct shm_copy *copy)
{
	struct shm_cell *cell = &file->cells[head % SHM_CELLS];

	for (size_t i = 0; i < SHM_CORE_WORDS; i++)
		STORE(&cell->core[i], copy->words[i]);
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
	u64 sum;

	/* The cell can be reused only after the head has moved. */
	do {
		struct shm_cell *cell;

		copy->head = file->head;
		cell = &file->cells[copy->head % SHM_CELLS];
		for (size_t i = 0; i < SHM_CORE_WORDS; i++)
			copy->words[i] = cell->core[i];
		copy->ticket = cell->ticket;
		copy->previous = cell->previous;
		sum = cell->checksum;
	} while (file->head != copy->head);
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

bool snowflake_cells_commit(struct shm_file *file, const struct shm_copy *copy)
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
