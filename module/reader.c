// SPDX-License-Identifier: GPL-2.0
/* Waiting for ids: by sleeping, or by a wake-up for poll. */
#include <linux/sched/signal.h>

#include "compat.h"
#include "percpu.h"
#include "reader.h"
#include "trace.h"

static enum hrtimer_restart sf_reader_wake(struct hrtimer *timer)
{
	struct sf_reader *reader = container_of(timer, struct sf_reader, timer);

	wake_up_interruptible_poll(&reader->pollers, EPOLLIN | EPOLLRDNORM);
	return HRTIMER_NORESTART;
}

void sf_reader_init(struct sf_reader *reader)
{
	sf_consumer_init(&reader->consumer);
	init_waitqueue_head(&reader->pollers);
	hrtimer_setup(&reader->timer, sf_reader_wake, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}

void sf_reader_destroy(struct sf_reader *reader)
{
	hrtimer_cancel(&reader->timer);
	sf_consumer_destroy(&reader->consumer);
}

static void sf_reader_arm(struct sf_reader *reader, const struct sf_run *run)
{
	hrtimer_start(&reader->timer, ns_to_ktime(run->wait_ns), HRTIMER_MODE_REL);
}

static void sf_sleep(struct sf_ask *ask, const struct sf_run *run)
{
	ktime_t timeout = ns_to_ktime(run->wait_ns);
	u64 start_ns = ktime_get_ns();

	set_current_state(TASK_INTERRUPTIBLE);
	schedule_hrtimeout(&timeout, HRTIMER_MODE_REL);
	sf_ask_slept(ask, run, ktime_get_ns() - start_ns);
	trace_snowflake_wait(run->behind, ask->slept_ns);
}

/* Goes past the CPU's range, since only a cut counts the sleep. */
static noinline int sf_wait_and_take(struct sf_consumer *consumer, size_t want, struct sf_run *run)
{
	struct sf_ask ask = { .want = want };
	int err;

	do {
		if (signal_pending(current))
			return -ERESTARTSYS;
		sf_sleep(&ask, run);
		err = sf_generator_cut(consumer, &ask, run, NULL);
	} while (err == -EAGAIN);
	return err;
}

/**
 * sf_reader_take - get the next run of ids for a read
 * @reader: the open file
 * @want: how many ids the read still needs; it gets at least one
 * @nonblock: return -EAGAIN, and wake the file's pollers later, instead of sleeping
 * @run: the result
 *
 * Return: 0, -EAGAIN, -ERESTARTSYS, or the errno of a refusing state.
 */
int sf_reader_take(struct sf_reader *reader, size_t want, bool nonblock, struct sf_run *run)
{
	struct sf_ask ask = { .want = want, .nonblock = nonblock };
	int err;

	if (want <= SF_SMALL_READ)
		err = sf_percpu_take(&reader->consumer, &ask, run);
	else
		err = sf_generator_cut(&reader->consumer, &ask, run, NULL);
	if (likely(err != -EAGAIN))
		return err;
	if (!nonblock)
		return sf_wait_and_take(&reader->consumer, want, run);

	/* An edge-triggered epoll will not call poll again until it is woken. */
	sf_reader_arm(reader, run);
	return -EAGAIN;
}

__poll_t sf_reader_poll(struct sf_reader *reader, struct file *file, poll_table *table)
{
	struct sf_run run;
	int err;

	poll_wait(file, &reader->pollers, table);
	poll_wait(file, &sf_gen.grant_changed, table);

	err = sf_generator_peek(&reader->consumer, &run);
	if (err == -EAGAIN) {
		sf_reader_arm(reader, &run);
		return 0;
	}
	return EPOLLIN | EPOLLRDNORM | (err ? EPOLLERR : 0);
}
