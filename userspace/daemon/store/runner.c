// SPDX-License-Identifier: MIT
#include "runner.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct runner {
	const struct backend *backend;
	void *state;
	unsigned int timeout_ms;
	pthread_t thread;
	bool joinable;

	/* The thread's while @busy, otherwise the caller's. */
	backend_op *op;
	struct call call;
	enum store_result result;

	pthread_mutex_t lock; /* guards the two flags */
	pthread_cond_t idle;
	bool busy;
	bool orphaned; /* the thread frees the runner when it ends */
};

struct runner *runner_new(const struct backend *backend, void *state, unsigned int timeout_ms)
{
	struct runner *runner = calloc(1, sizeof(*runner));

	if (!runner)
		return NULL;
	runner->backend = backend;
	runner->state = state;
	runner->timeout_ms = timeout_ms;
	pthread_mutex_init(&runner->lock, NULL);
	pthread_cond_init(&runner->idle, NULL);
	return runner;
}

static void destroy(struct runner *runner)
{
	if (runner->state)
		runner->backend->close(runner->state);
	call_clear(&runner->call);
	pthread_cond_destroy(&runner->idle);
	pthread_mutex_destroy(&runner->lock);
	free(runner);
}

static void *work(void *arg)
{
	struct runner *runner = arg;
	bool orphaned;

	if (runner->op) {
		runner->result = runner->op(runner->state, &runner->call);
	} else {
		runner->backend->close(runner->state);
		runner->state = NULL;
	}

	pthread_mutex_lock(&runner->lock);
	runner->busy = false;
	orphaned = runner->orphaned;
	pthread_cond_signal(&runner->idle);
	pthread_mutex_unlock(&runner->lock);
	if (orphaned)
		destroy(runner);
	return NULL;
}

/* A NULL @op closes the backend. Returns an errno. */
static int start(struct runner *runner, backend_op *op)
{
	sigset_t all, old;
	int err;

	runner->op = op;
	runner->busy = true;
	/* The thread blocks all signals: they are the caller's, and a SIGPIPE is then harmless. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = pthread_create(&runner->thread, NULL, work, runner);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	runner->joinable = !err;
	if (err)
		runner->busy = false;
	return err;
}

/* Whether no thread is left by the deadline. If one is, @orphan hands it the runner. */
static bool finish(struct runner *runner, int64_t deadline_ms, bool orphan)
{
	struct timespec until = { deadline_ms / 1000, deadline_ms % 1000 * 1000000 };
	bool busy;

	pthread_mutex_lock(&runner->lock);
	while (runner->busy) {
		if (pthread_cond_clockwait(&runner->idle, &runner->lock, CLOCK_MONOTONIC, &until))
			break;
	}
	busy = runner->busy;
	if (busy && orphan) {
		runner->orphaned = true;
		pthread_detach(runner->thread);
	}
	pthread_mutex_unlock(&runner->lock);
	if (busy)
		return false;
	if (runner->joinable)
		pthread_join(runner->thread, NULL);
	runner->joinable = false;
	return true;
}

enum store_result runner_run(struct runner *runner, backend_op *op, struct call *call,
			     enum store_result overrun)
{
	int64_t deadline_ms = monotonic_ms() + runner->timeout_ms;
	int err;

	if (!finish(runner, deadline_ms, false))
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
	if (!finish(runner, deadline_ms, false))
		return call_fail(call, overrun, "timed out after %u ms", runner->timeout_ms);

	*call = runner->call;
	runner->call.values = NULL;
	return runner->result;
}

void runner_free(struct runner *runner)
{
	int64_t deadline_ms = monotonic_ms() + runner->timeout_ms;

	if (!finish(runner, deadline_ms, true))
		return;
	if (start(runner, NULL) || finish(runner, deadline_ms, true))
		destroy(runner);
}
