/* SPDX-License-Identifier: MIT */
/* The cause and the remedy of each refusal, for people. Nothing here prints or exits. */
#ifndef COMMON_ADVICE_H
#define COMMON_ADVICE_H

#include <stdio.h>

#include <libsnowflake.h>

struct advice {
	char problem[640];
	char remedy[400];
};

#define advise(advice, part, ...) snprintf((advice)->part, sizeof((advice)->part), __VA_ARGS__)

/* For the error of snowflake_open() with @flags. */
void explain_open(int err, unsigned int flags, struct advice *advice);

/* Leaves both parts empty if the state is ready. */
void explain_state(const struct snowflake_info *info, struct advice *advice);

#endif /* COMMON_ADVICE_H */
