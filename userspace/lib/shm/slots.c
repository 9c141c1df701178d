// SPDX-License-Identifier: MIT
#include "slots.h"

static u64 key_of(u32 dc, u32 worker)
{
	return ((u64)dc << 32 | worker) + 1;
}

int snowflake_slots_find(const struct shm_file *file, u32 dc, u32 worker)
{
	for (int i = 0; i < SHM_SLOTS && file->slots[i].key; i++) {
		if (file->slots[i].key == key_of(dc, worker))
			return i;
	}
	return -1;
}

s64 snowflake_slots_remember(void *file, u32 dc, u32 worker, s64 ms)
{
	struct shm_slot *slots = ((struct shm_file *)file)->slots;
	u64 key = key_of(dc, worker);

	for (struct shm_slot *slot = slots; slot < slots + SHM_SLOTS; slot++) {
		u64 found = 0;

		if (atomic_compare_exchange_strong(&slot->key, &found, key) || found == key)
			return shm_raise(&slot->last_ms, ms);
	}
	return -ENOMEM;
}
