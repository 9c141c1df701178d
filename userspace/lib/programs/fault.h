/* SPDX-License-Identifier: MIT */
/* Why a source does not open, with the remedy apart. The programs show the two on separate lines. */
#ifndef SNOWFLAKE_FAULT_H
#define SNOWFLAKE_FAULT_H

#include "base/text.h"
#include "libsnowflake.h"

struct open_fault {
	struct snowflake_cause problem;
	const char *remedy; /* a literal, or NULL */
};

#define NO_HTTP	       "libsnowflake does not speak HTTP, only the language packages do"
#define NO_HTTP_REMEDY "set SNOWFLAKE_DEVICE to a device, shm:PATH or local"

/* As refuse(). @fault may be NULL. */
#define refuse_with(fault, err, remedy, ...) refuse(fault_problem(fault, remedy), err, __VA_ARGS__)
#define refuse_open(fault, err, ...)	     refuse_with(fault, err, NULL, __VA_ARGS__)

static inline struct snowflake_cause *fault_problem(struct open_fault *fault, const char *remedy)
{
	if (!fault)
		return NULL;
	fault->remedy = remedy;
	return &fault->problem;
}

/* snowflake_open_source(), which joins the two parts of @fault. */
int snowflake_open_explained(struct snowflake **sf, const char *name, unsigned int flags,
			     struct open_fault *fault);

#endif /* SNOWFLAKE_FAULT_H */
