/* SPDX-License-Identifier: MIT */
#ifndef STRESS_FUZZ_H
#define STRESS_FUZZ_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "guest.h"
#include "ledger.h"

#define THREADS	 6
#define STEPS	 400 /* by each thread in a round */
#define FILES	 3
#define READ_MAX 8192 /* ids */
#define ERRNOS	 256
#define AHEAD_MS 2000 /* the largest max_ahead_ms that a round sets */

/* Counts disturbances, so that a thread can tell whether one overlapped its call. */
struct disturbance {
	atomic_uint begun, done;
};

struct shared_file {
	int fd;
	struct disturbance reopened;
	/* The newest id + 1, for each open file that @fd has stood for. */
	atomic_llong floor[THREADS * STEPS + 1];
};

struct thread {
	pthread_t handle;
	uint64_t random;
	int fd; /* its own open file */
	uint64_t *buffer; /* READ_MAX ids, then a page that faults */
	struct ledger ledger;
};

/* One load of the module. */
struct round {
	struct snowflake_info layout;
	bool rewinds; /* they void the promise of order, so only some rounds have them */
	bool rides; /* max_ahead_ms relaxes the promise of true timestamps, so the same */
	atomic_llong boot_ns; /* the furthest that the clock has been ahead of CLOCK_BOOTTIME */
	int writer;
	struct shared_file files[FILES];
	struct disturbance clock;
	atomic_llong newest_ms;
	struct thread threads[THREADS];
};

extern struct round this_round;

/* How often a read failed with each errno, over all rounds. */
extern atomic_uint read_errors[ERRNOS];

/* A number from 0 to @limit - 1. */
uint64_t pick(struct thread *self, uint64_t limit);

/* Fails unless errno is in the list, which ends with 0. */
void expect_errno(const char *call, const int *allowed);
#define EXPECT_ERRNO(call, ...) expect_errno(call, (const int[]){ __VA_ARGS__, 0 })

static inline int64_t wall_ms(void)
{
	return clock_ns(CLOCK_REALTIME) / NS_PER_MS;
}

static inline void raise_to(atomic_llong *mark, int64_t value)
{
	long long seen = *mark;

	while (seen < value && !atomic_compare_exchange_weak(mark, &seen, value))
		;
}

/* reads.c */
void op_read_burst(struct thread *self);
void op_read_bulk(struct thread *self);
void op_read_vector(struct thread *self);
void op_read_faulting(struct thread *self);
void op_read_text(struct thread *self);
void op_poll(struct thread *self);
void op_reopen(struct thread *self);

/* control.c */
struct snowflake_info get_info(void);
void set_clock(int64_t ns);
void op_set(struct thread *self);
void op_extend(struct thread *self);
void op_revoke(struct thread *self);
void op_junk_ioctl(struct thread *self);
void op_step_clock(struct thread *self);
void op_leap_second(struct thread *self);
void op_recover(struct thread *self);
void op_tune(struct thread *self);
void op_tune_ahead(struct thread *self);
void op_observe(struct thread *self);
void op_signal(struct thread *self);
void op_migrate(struct thread *self);

#endif /* STRESS_FUZZ_H */
