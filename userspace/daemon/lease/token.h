/* SPDX-License-Identifier: MIT */
/*
 * A token is 8 bytes of stamp and 8 that are random, and only those name the claim. The
 * stamp says which store the grant came from. It lives as long as the grant does, so a
 * new daemon can tell a wrong store from one that went back. A released snowflaked, and
 * a store with no id, leave the stamp random.
 */
#ifndef SNOWFLAKED_TOKEN_H
#define SNOWFLAKED_TOKEN_H

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/record/record.h"

#define TOKEN_STAMP_SIZE 8
/* The first four bytes of the store's id follow it. */
#define TOKEN_MARK	"from"
#define TOKEN_MARK_SIZE (sizeof(TOKEN_MARK) - 1)

static inline bool token_same(const uint8_t *a, const uint8_t *b)
{
	return !memcmp(a + TOKEN_STAMP_SIZE, b + TOKEN_STAMP_SIZE,
		       SNOWFLAKE_TOKEN_SIZE - TOKEN_STAMP_SIZE);
}

static inline uint32_t token_store_of(const struct store_identity *identity)
{
	char digits[9] = "";

	return strtoul(memcpy(digits, identity->id, sizeof(digits) - 1), NULL, 16);
}

static inline void token_stamp(uint8_t *token, const struct store_identity *identity)
{
	uint32_t store = htobe32(token_store_of(identity));

	if (!*identity->id)
		return;
	memcpy(token, TOKEN_MARK, TOKEN_MARK_SIZE);
	memcpy(token + TOKEN_MARK_SIZE, &store, sizeof(store));
}

static inline bool token_is_stamped(const uint8_t *token)
{
	return !memcmp(token, TOKEN_MARK, TOKEN_MARK_SIZE);
}

static inline bool token_is_foreign(const uint8_t *token, const struct store_identity *identity)
{
	uint32_t store = htobe32(token_store_of(identity));

	return token_is_stamped(token) &&
	       memcmp(token + TOKEN_MARK_SIZE, &store, sizeof(store)) != 0;
}

#endif /* SNOWFLAKED_TOKEN_H */
