/* SPDX-License-Identifier: MIT */
/*
 * Backends keep to their deadline where they can, but fsync(), name lookups
 * and some library calls take none. So each operation runs in a thread that
 * the caller can walk away from. Only one runs at a time.
 */
#ifndef SNOWFLAKED_STORE_RUNNER_H
#define SNOWFLAKED_STORE_RUNNER_H

#include <pthread.h>
#include <semaphore.h>

#include "backend.h"

/* Set the first three fields, and leave the rest zero. */
struct runner {
	const struct backend *backend;
	void *state;
	unsigned int timeout_ms;

	pthread_t thread;
	sem_t done;
	bool running; /* until the thread is joined; what follows is the thread's meanwhile */
	backend_op *op;
	struct call call;
	enum store_result result;
};

/* Runs @op on @call within the time-out. @overrun is the result if @op starts and does not end. */
enum store_result runner_run(struct runner *runner, backend_op *op, struct call *call,
			     enum store_result overrun);

/* Closes the backend within the time-out. False if a thread hangs: @runner must then stay. */
bool runner_close(struct runner *runner);

#endif /* SNOWFLAKED_STORE_RUNNER_H */
