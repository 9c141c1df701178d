// SPDX-License-Identifier: MIT
/* The advice for states that a running guest cannot put itself in, or not for long enough. */
#include "common/advice.h"

#include <kselftest_harness.h>

#define NOW 1772357400000

static struct advice advice_for(struct snowflake_info info)
{
	struct advice advice;

	advice = explain_state(&info);
	return advice;
}

TEST(cloned)
{
	struct advice advice =
		advice_for((struct snowflake_info){ .state = SNOWFLAKE_STATE_CLONED });

	EXPECT_NE(NULL, strstr(advice.problem, "cloned or restored"));
	EXPECT_NE(NULL, strstr(advice.remedy, "a slot of its own"));
}

TEST(a_state_of_a_newer_module)
{
	struct advice advice = advice_for((struct snowflake_info){ .state = 99 });

	EXPECT_NE(NULL, strstr(advice.problem, "state 99"));
	EXPECT_NE(NULL, strstr(advice.remedy, "upgrade"));
}

TEST(the_remedy_follows_the_size_of_a_rollback)
{
	struct snowflake_info info = {
		.state = SNOWFLAKE_STATE_CLOCK_BEHIND,
		.last_ms = NOW,
		.resume_ms = NOW,
		.max_wait_ms = 10,
	};
	struct advice advice;

	info.now_ms = NOW - 10;
	advice = advice_for(info);
	EXPECT_NE(NULL, strstr(advice.remedy, "reads wait this out"));

	info.now_ms = NOW - 1800;
	advice = advice_for(info);
	EXPECT_STREQ(
		"the clock is 1.8 s behind the newest id; ids resume at 2026-03-01T09:30:00.000Z",
		advice.problem);

	info.now_ms = NOW - 3600000;
	info.token[0] = 1;
	advice = advice_for(info);
	EXPECT_NE(NULL, strstr(advice.remedy, "snowflaked move"));
}

TEST_HARNESS_MAIN
