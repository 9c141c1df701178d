/* SPDX-License-Identifier: MIT */
/* A service takes its signals in the main thread, from a descriptor. */
#ifndef COMMON_SIGNALS_H
#define COMMON_SIGNALS_H

#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>

/* A descriptor from which to read SIGHUP, SIGINT and SIGTERM, or -1. SIGPIPE is ignored. */
static inline int catch_signals(void)
{
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* pthread_create() for a thread that takes no signal, and so does not die of SIGPIPE either. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *arg), void *arg)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

/* At exit, gives a thread that may be stuck a second to end. */
static inline void thread_wait_briefly(pthread_t thread)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec++;
	pthread_timedjoin_np(thread, NULL, &deadline);
}

#endif /* COMMON_SIGNALS_H */
