/* SPDX-License-Identifier: MIT */
/* Telling a forward jump of the clock from a step that is small, expected or confirmed. */
#ifndef SNOWFLAKED_JUMP_H
#define SNOWFLAKED_JUMP_H

#include "cycle.h"

/* A little more than a leap second, which passes by itself. */
#define LEAP_SECOND_MS 2000

/* From now on, jumps are measured from @booted_ms. */
void jump_trust(struct lease *lease, int64_t booted_ms);

/*
 * If the clock is well before @passed_ms, which it or another clock has already
 * shown, it is known to be behind. Its correction within an hour is then no jump.
 */
void jump_expect(struct lease *lease, int64_t passed_ms);

/* The same, for the latest time that the module shows to have passed. */
void jump_expect_by_module(struct lease *lease);

/* At the start of a cycle: trusts a step that an admin confirmed, or that was expected. */
void jump_follow(struct lease *lease);

/* Before a write: how far the clock has jumped, or 0. */
int64_t jump_measure(struct lease *lease);

#endif /* SNOWFLAKED_JUMP_H */
