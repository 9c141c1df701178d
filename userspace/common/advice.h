/* SPDX-License-Identifier: MIT */
/* The cause and the remedy of each refusal, for people. */
#ifndef COMMON_ADVICE_H
#define COMMON_ADVICE_H

#include "note.h"
#include "util.h"

struct advice {
	char problem[NOTE_SIZE + 32];
	char remedy[400];
};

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
