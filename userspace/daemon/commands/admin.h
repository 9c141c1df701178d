/* SPDX-License-Identifier: MIT */
/* What the commands that work on the store share. These functions die on failure. */
#ifndef SNOWFLAKED_ADMIN_H
#define SNOWFLAKED_ADMIN_H

#include "commands.h"
#include "daemon/lease/change.h"
#include "daemon/setup.h"

_Noreturn void admin_store_failed(const char *doing);

/* Of the configured store, after admin_header() or admin_look(). */
extern struct store_identity identity;

/* Drops privileges, and reads the header and the identity. It refuses any store but store_id. */
struct store_header admin_header(void);

/* The same, but it gives no id to a store that has none. */
struct store_header admin_look(void);

/* Refuses any store but store_id. */
void admin_check_id(void);

void admin_print_id(void);

uint64_t admin_id(const char *text, const struct store_header *header, int64_t *ms);
uint32_t admin_dc(const struct store_header *header);

/* The options that describe a change. It refuses a floor that needs --force. */
struct change admin_change(const struct store_header *header);

/* The slots that the words name, in order and each once. The result is static. */
struct slot *admin_slots(const struct store_header *header, size_t *count);

#endif /* SNOWFLAKED_ADMIN_H */
