// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cells.h"
#include "heir.h"
#include "slots.h"

/* A copy, since the second name may lead to the very file that is being emptied. */
struct estate {
	struct shm_header header;
	struct shm_slot slots[SHM_SLOTS];
	s64 slot_end_ms[SHM_SLOTS];
};

static bool read_at(int fd, void *to, size_t size, off_t offset)
{
	return pread(fd, to, size, offset) == (ssize_t)size;
}

/* False unless a lending file is at @path. One that was cut short leaves zeros. */
static bool read_estate(const char *path, struct estate *estate)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | O_NOFOLLOW);
	bool found;

	if (fd < 0)
		return false;
	found = read_at(fd, &estate->header, sizeof(estate->header), 0) &&
		shm_header_lends(&estate->header);
	if (found &&
	    read_at(fd, estate->slots, sizeof(estate->slots), offsetof(struct shm_file, slots)))
		read_at(fd, estate->slot_end_ms, sizeof(estate->slot_end_ms),
			sizeof(struct shm_file) + offsetof(struct shm_ledger, slot_end_ms));
	close(fd);
	return found;
}

static void inherit(struct shm_mapping *mapping, const struct estate *estate)
{
	s64 earliest_ms = sf_ns_to_ms(shm_mapping_now_ns(mapping)) - LOAN_MAX_SKEW_MS;

	for (int i = 0; i < SHM_SLOTS && estate->slots[i].key; i++) {
		u64 slot = estate->slots[i].key - 1;
		s64 last_ms = sf_max(estate->slot_end_ms[i] - 1, (s64)estate->slots[i].last_ms);

		if (last_ms >= earliest_ms)
			snowflake_slots_remember(mapping->file, slot >> 32, (u32)slot, last_ms);
	}
}

int snowflake_heir_reset(struct shm_mapping *mapping, const struct sf_core *core)
{
	struct estate *estate = calloc(1, sizeof(*estate));
	char *path;
	bool found;

	if (!estate || asprintf(&path, "%s.lent", mapping->place.path) < 0) {
		free(estate);
		return -ENOMEM;
	}
	found = read_estate(path, estate);
	snowflake_cells_reset(mapping->file, core);
	if (found) {
		inherit(mapping, estate);
		/* With no name left, it also stops where it is itself mounted. */
		unlink(path);
	}
	if (mapping->ledger) {
		snowflake_ledger_reset(mapping->ledger);
		(void)!link(mapping->place.path, path);
	}
	free(path);
	free(estate);
	return 0;
}
