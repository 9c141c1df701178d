// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "outlet.h"

/* Guards every outlet, and is never held during a write. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned int unwritten;

static void *keep_writing(void *arg)
{
	struct outlet *outlet = arg;

	pthread_mutex_lock(&lock);
	for (;;) {
		char *text;

		while (!outlet->waiting)
			pthread_cond_wait(&changed, &lock);
		text = outlet->waiting;
		outlet->waiting = NULL;
		pthread_mutex_unlock(&lock);

		outlet->write(text);
		free(text);

		pthread_mutex_lock(&lock);
		unwritten--;
		pthread_cond_broadcast(&changed);
	}
	return NULL;
}

static void flush(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	pthread_mutex_lock(&lock);
	while (unwritten && !pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline))
		;
	pthread_mutex_unlock(&lock);
}

static void start(struct outlet *outlet)
{
	static bool flushes;
	sigset_t all, before;
	pthread_t thread;

	/* Signals are for the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	outlet->started = !pthread_create(&thread, NULL, keep_writing, outlet);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (outlet->started)
		pthread_detach(thread);
	flushes = flushes || !atexit(flush);
}

void outlet_post(struct outlet *outlet, const char *text)
{
	char *copy = strdup(text);

	if (!copy)
		return;
	if (!outlet->started)
		start(outlet);
	pthread_mutex_lock(&lock);
	unwritten += !outlet->waiting;
	free(outlet->waiting);
	outlet->waiting = copy;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}
