/* SPDX-License-Identifier: MIT */
/* The cause and the remedy of each refusal, for people. */
#ifndef COMMON_ADVICE_H
#define COMMON_ADVICE_H

#include "note.h"
#include "util.h"

struct advice {
	char problem[1024 + 32];
	char remedy[400];
};

/* For a grant that is fenced. The problem takes the grant's end. */
#define FENCE_PROBLEM \
	"the store went back: it has lost a window up to %s, so ids have stopped and may have been repeated"
#define FENCE_REMEDY \
	"once every host has stopped its ids or one window has passed, stop snowflaked, run 'snowflaked release' and start it again; repeat any lost reserve or delay first"

/* Copies both. */
struct advice advise(const char *problem, const char *remedy);

/* For the error of snowflake_open() with @flags. */
struct advice explain_open(int err, unsigned int flags);

/* snowflake_open(), or else death with that advice. */
struct snowflake *must_open(unsigned int flags);

/* Both parts are empty if the state is ready. If snowflaked knows the cause, it is in its words. */
struct advice explain_state(const struct snowflake_info *info);

#define MAX_WARNINGS 4

/* What an admin should know besides the state, whatever that is. Returns the number. */
size_t explain_warnings(const struct snowflake_info *info, struct advice warnings[MAX_WARNINGS]);

#endif /* COMMON_ADVICE_H */
