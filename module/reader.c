// SPDX-License-Identifier: GPL-2.0
/* Waiting for ids: by sleeping, or by a wake-up for poll. */
#include <linux/sched/signal.h>

#include "compat.h"
#include "percpu.h"
#include "reader.h"
#include "trace.h"

/* A longer wait wakes this often, to notice a corrected clock, a new grant or a new setting. */
#define SF_WAIT_SLICE_NS (50 * NSEC_PER_MSEC)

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

/* Waits are for a duration. One until a time of day would get longer if the clock stepped back. */
static ktime_t sf_wait_slice(const struct sf_run *run)
{
	return ns_to_ktime(min_t(s64, run->wait_ns, SF_WAIT_SLICE_NS));
}

static void sf_reader_arm(struct sf_reader *reader, const struct sf_run *run)
{
	hrtimer_start(&reader->timer, sf_wait_slice(run), HRTIMER_MODE_REL);
}

static void sf_sleep(const struct sf_run *run)
{
	ktime_t timeout = sf_wait_slice(run);
	u64 start_ns = ktime_get_ns();
	u64 slept_ns;

	set_current_state(TASK_INTERRUPTIBLE);
	schedule_hrtimeout(&timeout, HRTIMER_MODE_REL);

	slept_ns = ktime_get_ns() - start_ns;
	sf_generator_count_wait(slept_ns);
	trace_snowflake_wait(run->behind, slept_ns);
}

static __always_inline int sf_try_take(struct sf_consumer *consumer, size_t want, bool nonblock,
				       struct sf_run *run)
{
	struct sf_ask ask = { .want = want, .nonblock = nonblock };

	if (want <= SF_SMALL_READ)
		return sf_percpu_take(consumer, &ask, run);
	return sf_generator_cut(consumer, &ask, run, NULL);
}

static noinline int sf_wait_and_take(struct sf_consumer *consumer, size_t want, struct sf_run *run)
{
	s64 patience_ns = (s64)READ_ONCE(sf_gen.core.max_wait_ms) * NSEC_PER_MSEC;
	int err;

	do {
		if (signal_pending(current))
			return -ERESTARTSYS;
		if (run->behind) {
			/* A clock that keeps stepping back must not hold a read for ever. */
			if (patience_ns < 0) {
				sf_generator_count_refusal(SNOWFLAKE_STATE_CLOCK_BEHIND);
				return -ETIME;
			}
			patience_ns -= ktime_to_ns(sf_wait_slice(run));
		}
		sf_sleep(run);
		err = sf_try_take(consumer, want, false, run);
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
	int err = sf_try_take(&reader->consumer, want, nonblock, run);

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
