// SPDX-License-Identifier: MIT
#include "jump.h"

/* A smaller change of the wall clock against the uptime is noise, and no step. */
#define STEP_MS	      1000
#define CORRECTION_MS 3600000

void jump_trust(struct lease *lease, int64_t booted_ms)
{
	lease->clock.state = JUMP_NONE;
	lease->clock.booted_ms = booted_ms;
}

void jump_expect(struct lease *lease, int64_t passed_ms)
{
	if (lease->io.now_ms < passed_ms - LEAP_SECOND_MS)
		lease->clock.correction_until_ms = lease->io.uptime_ms + CORRECTION_MS;
}

void jump_expect_by_module(struct lease *lease)
{
	const struct snowflake_info *info = &lease->io.info;

	jump_expect(lease, max64(info->last_ms, info->not_before_ms - lease->settings.window_ms));
}

void jump_follow(struct lease *lease)
{
	struct lease_clock *clock = &lease->clock;
	const struct lease_io *io = &lease->io;
	int64_t offset_ms = io->now_ms - io->uptime_ms;
	bool stepped = offset_ms - clock->last_offset_ms > STEP_MS;
	bool expected = io->uptime_ms < clock->correction_until_ms;

	if (clock->state == JUMP_CONFIRMED) {
		cycle_log(lease, LOG_NOTICE, "an admin confirmed the clock");
		jump_trust(lease, max64(clock->booted_ms, offset_ms));
	}
	if (stepped && expected)
		clock->booted_ms = max64(clock->booted_ms, offset_ms);
	if (stepped)
		clock->correction_until_ms = 0;
	if (expected)
		jump_expect_by_module(lease);
	clock->last_offset_ms = offset_ms;
}

int64_t jump_measure(struct lease *lease)
{
	struct lease_clock *clock = &lease->clock;
	int64_t step_ms = lease->io.now_ms - lease->io.uptime_ms - clock->booted_ms;

	if (clock->state == JUMP_UNKNOWN)
		return 0;
	clock->state = step_ms > lease->settings.max_clock_jump_ms ? JUMP_SEEN : JUMP_NONE;
	return clock->state == JUMP_SEEN ? step_ms : 0;
}
