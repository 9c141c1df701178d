// SPDX-License-Identifier: MIT
#include "common/signals.h"
#include "runner.h"

#include <errno.h>
#include <string.h>

static void operate(struct runner *runner)
{
	if (runner->op)
		runner->result = runner->op(runner->state, &runner->call);
	else if (runner->backend->close)
		runner->backend->close(runner->state);
}

static void *work(void *arg)
{
	struct runner *runner = arg;

	operate(runner);
	threads_in_libraries--;
	sem_post(&runner->done);
	return NULL;
}

/* A NULL @op closes the backend. Returns an errno. */
static int start(struct runner *runner, backend_op *op)
{
	int err;

	runner->op = op;
	sem_init(&runner->done, 0, 0);
	threads_in_libraries++;
	err = thread_start(&runner->thread, work, runner);
	threads_in_libraries -= !!err;
	runner->running = !err;
	return err;
}

/* Whether no thread is left by the deadline. ThreadSanitizer knows no pthread_clockjoin_np(). */
static bool has_ended(struct runner *runner, int64_t deadline_ms)
{
	struct timespec until = { deadline_ms / 1000, deadline_ms % 1000 * NS_PER_MS };

	if (!runner->running)
		return true;
	while (sem_clockwait(&runner->done, CLOCK_MONOTONIC, &until)) {
		if (errno != EINTR)
			return false;
	}
	pthread_join(runner->thread, NULL);
	runner->running = false;
	return true;
}

enum store_result runner_run(struct runner *runner, backend_op *op, struct call *call,
			     enum store_result overrun)
{
	int64_t deadline_ms = monotonic_ms() + runner->timeout_ms;
	int err;

	if (!has_ended(runner, deadline_ms))
		return call_fail(call, STORE_UNAVAILABLE, "timed out behind a call that hangs");

	call_clear(&runner->call);
	runner->call = *call;
	call->values = NULL;
	/* The backend gives up a little earlier, so that its message can name the cause. */
	runner->call.deadline_ms = deadline_ms - runner->timeout_ms / 10;
	err = start(runner, op);
	if (err)
		return call_fail(call, STORE_UNAVAILABLE, "cannot start a thread: %s",
				 strerror(err));
	if (!has_ended(runner, deadline_ms))
		return call_fail(call, overrun, "timed out after %u ms", runner->timeout_ms);

	*call = runner->call;
	runner->call.values = NULL;
	return runner->result;
}

bool runner_close(struct runner *runner)
{
	int64_t deadline_ms = monotonic_ms() + runner->timeout_ms;

	if (has_ended(runner, deadline_ms)) {
		call_clear(&runner->call);
		if (start(runner, NULL))
			operate(runner);
		if (has_ended(runner, deadline_ms))
			return true;
	}
	pthread_detach(runner->thread);
	return false;
}
