/* SPDX-License-Identifier: MIT */
/* What the commands that work on the store share. These functions die on failure. */
#ifndef SNOWFLAKED_ADMIN_H
#define SNOWFLAKED_ADMIN_H

#include "commands.h"
#include "daemon/setup.h"

_Noreturn void admin_store_failed(const char *doing);

/* Drops privileges, and reads the header. */
struct store_header admin_header(void);

uint64_t admin_id(const char *text, const struct store_header *header, int64_t *ms);
uint32_t admin_dc(const struct arguments *args, const struct store_header *header);

/* From --floor or --after-id, else @otherwise_ms. */
int64_t admin_floor(const struct arguments *args, const struct store_header *header,
		    int64_t otherwise_ms);

/* Calls @change for each worker that the words name. EXIT_FAILURE if any returns false. */
int admin_each_slot(const struct arguments *args, const struct store_header *header,
		    bool (*change)(struct slot slot, const void *context), const void *context);

#endif /* SNOWFLAKED_ADMIN_H */
