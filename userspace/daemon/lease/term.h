/* SPDX-License-Identifier: MIT */
/* Small steps on lease->term. */
#ifndef SNOWFLAKED_TERM_H
#define SNOWFLAKED_TERM_H

#include <string.h>

#include "cycle.h"
#include "token.h"

static inline void term_forget(struct lease *lease)
{
	/* Losing a race for one slot says nothing about the others that we have watched. */
	if (lease->term.phase != LEASE_CLAIMING)
		pool_forget(&lease->pool);
	lease->term = (struct lease_term){ .phase = LEASE_SEEKING };
	if (lease->move.state != MOVE_WANTED)
		lease->move.state = MOVE_NONE;
}

static inline bool term_has_our_token(const struct lease_term *term, const struct record *record)
{
	return token_same(record->token, term->token);
}

static inline bool term_is_ours(const struct lease_term *term, const struct record *record)
{
	return record->state == RECORD_HELD && term_has_our_token(term, record);
}

/* The store has just shown that the slot is not another host's. */
static inline void term_make_sure(struct lease *lease)
{
	lease->term.sure.uptime_ms = lease->asked_ms;
	lease->term.sure.now_ms = lease->asked_now_ms;
}

/* The boot time that goes with a record's end: as if it were written now, for one window. */
static inline int64_t term_booted_for(const struct lease *lease, int64_t end_ms)
{
	return end_ms - lease->settings.window_ms - lease->io.uptime_ms;
}

static inline void term_prepare_set(struct lease *lease, const uint8_t *token, int64_t start_ms,
				    int64_t end_ms)
{
	lease->io.set = (struct snowflake_set){
		.generation = lease->generation,
		.not_before_ms = start_ms,
		.not_after_ms = end_ms,
		.dc = lease->term.slot.dc,
		.worker = lease->term.slot.worker,
	};
	memcpy(lease->io.set.token, token, SNOWFLAKE_TOKEN_SIZE);
}

static inline enum lease_action term_revoke(struct lease *lease, lease_handler *next)
{
	lease->io.revoke = (struct snowflake_revoke){ .generation = lease->generation };
	return ask(lease, LEASE_REVOKE, next);
}

#endif /* SNOWFLAKED_TERM_H */
