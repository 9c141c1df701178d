// SPDX-License-Identifier: MIT
/* What the fuzzer does to the module and the machine while its threads read. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "fuzz.h"

#define PARAMS "/sys/module/snowflake/parameters/"

struct snowflake_info get_info(void)
{
	struct snowflake_info info;

	if (ioctl(this_round.writer, SNOWFLAKE_IOC_INFO, &info))
		fail("info: %m");
	return info;
}

static bool timed_ioctl(unsigned long request, void *arg, struct span *call)
{
	bool done;

	call->began = ticks();
	done = !ioctl(this_round.writer, request, arg);
	call->ended = ticks();
	return done;
}

/* Few slots, so that the round keeps coming back to each; one is the largest that fits. */
static uint32_t pick_field(struct thread *self, unsigned int bits)
{
	return pick(self, 2) ? (1U << bits) - 1 : 0;
}

/* Where a window is placed: at the clock, or at ids that are ahead of it. */
static int64_t pick_present(struct thread *self, const struct snowflake_info *info)
{
	return this_round.rides && info->last_ms > info->now_ms && pick(self, 4) ? info->last_ms :
										   info->now_ms;
}

void op_set(struct thread *self)
{
	struct snowflake_info info = get_info();
	struct change change = { .kind = CHANGE_SET, .old_generation = info.generation };
	struct snowflake_set set = { .generation = info.generation };

	set.dc = change.dc = pick_field(self, info.dc_bits);
	set.worker = change.worker = pick_field(self, info.worker_bits);
	set.not_before_ms = change.not_before_ms = pick_present(self, &info) - 20 + pick(self, 24);
	set.not_after_ms = change.not_after_ms =
		pick(self, 2) ? SNOWFLAKE_NO_END : set.not_before_ms + (int64_t)pick(self, 60);
	set.flags = pick(self, 2) && this_round.rewinds ? SNOWFLAKE_SET_REWIND : 0;
	if (!timed_ioctl(SNOWFLAKE_IOC_SET, &set, &change.call)) {
		EXPECT_ERRNO("set", ECANCELED);
		return;
	}
	change.generation = set.generation;
	ledger_add_change(&self->ledger, change);
}

void op_extend(struct thread *self)
{
	struct snowflake_info info = get_info();
	struct change change = { .kind = CHANGE_EXTEND, .old_generation = info.generation };
	struct snowflake_extend extend = { .generation = info.generation };

	extend.not_after_ms = change.not_after_ms = pick_present(self, &info) + pick(self, 40);
	if (timed_ioctl(SNOWFLAKE_IOC_EXTEND, &extend, &change.call))
		ledger_add_change(&self->ledger, change);
	else
		EXPECT_ERRNO("extend", ECANCELED, ENODATA, EINVAL);
}

void op_revoke(struct thread *self)
{
	struct snowflake_revoke revoke = { .generation = get_info().generation };
	struct change change = { .kind = CHANGE_REVOKE, .old_generation = revoke.generation };

	if (!timed_ioctl(SNOWFLAKE_IOC_REVOKE, &revoke, &change.call)) {
		EXPECT_ERRNO("revoke", ECANCELED, ENODATA);
		return;
	}
	change.not_after_ms = revoke.end_ms;
	ledger_add_change(&self->ledger, change);
}

/* Junk never has the generation, so nothing that takes input may succeed. */
void op_junk_ioctl(struct thread *self)
{
	unsigned int direction = pick(self, 4), number = pick(self, 6);
	unsigned int size = pick(self, pick(self, 8) ? 140 : _IOC_SIZEMASK + 1);
	uint64_t *arg = self->buffer + (pick(self, 4) ? 0 : READ_MAX - pick(self, 16));
	int fd = pick(self, 4) ? this_round.writer : self->fd;

	for (size_t i = 0; i < 17 && arg + i < self->buffer + READ_MAX; i++)
		arg[i] = pick(self, 3) ? 0 : pick(self, UINT64_MAX);
	if (ioctl(fd, _IOC(direction, SNOWFLAKE_IOC_MAGIC, number, size), arg))
		EXPECT_ERRNO("junk ioctl", ENOTTY, EINVAL, EFAULT, EBADF, ECANCELED, EDOM);
	else if (direction != _IOC_READ)
		fail("junk was accepted as request %u, direction %u", number, direction);
}

void set_clock(int64_t ns)
{
	struct timespec time = { ns / NS_PER_S, ns % NS_PER_S };

	raise_to(&this_round.boot_ns, ns - clock_ns(CLOCK_BOOTTIME));
	this_round.clock.begun++;
	if (clock_settime(CLOCK_REALTIME, &time))
		fail("clock_settime: %m");
	this_round.clock.done++;
}

void op_step_clock(struct thread *self)
{
	int64_t reach_ns = NS_PER_MS << pick(self, 7);
	int64_t ns = clock_ns(CLOCK_REALTIME) - reach_ns + pick(self, 2 * reach_ns);

	set_clock(pick(self, 32) ? ns : this_round.layout.epoch_ms * NS_PER_MS - reach_ns);
}

/* The step that a leap second makes. Setting the clock would cancel a real one. */
void op_leap_second(struct thread *self __attribute__((unused)))
{
	if (this_round.rides)
		set_clock(clock_ns(CLOCK_REALTIME) - NS_PER_S);
}

/* Without this the module would spend the round refusing. */
void op_recover(struct thread *self)
{
	struct snowflake_info info = get_info();

	if (info.flags & SNOWFLAKE_INFO_AHEAD && pick(self, 16))
		return;
	if (info.now_ms < info.epoch_ms || info.now_ms < info.resume_ms - 20)
		set_clock((info.resume_ms > info.epoch_ms ? info.resume_ms : info.epoch_ms) *
			  NS_PER_MS);
	else if (info.state == SNOWFLAKE_STATE_UNCONFIGURED ||
		 info.state == SNOWFLAKE_STATE_EXPIRED)
		op_set(self);
}

static void set_parameter(const char *path, int value)
{
	int fd = guest_open(path, O_WRONLY);

	if (dprintf(fd, "%d", value) < 0)
		fail("setting %s: %m", path);
	close(fd);
}

void op_tune(struct thread *self)
{
	set_parameter(pick(self, 2) ? PARAMS "max_wait_ms" : PARAMS "seq_spread", pick(self, 17));
}

void op_tune_ahead(struct thread *self)
{
	if (this_round.rides)
		set_parameter(PARAMS "max_ahead_ms", pick(self, 3) ? AHEAD_MS : pick(self, 4) * 5);
}

void op_observe(struct thread *self)
{
	int fd = guest_open(pick(self, 2) ? "/sys/class/snowflake/snowflake/state" :
					    "/sys/class/snowflake/snowflake/stats/ids_issued",
			    O_RDONLY);
	char text[32];

	if (read(fd, text, sizeof(text)) < 2)
		fail("reading sysfs: %m");
	close(fd);
	if (open("/dev/snowflake", O_RDWR) >= 0)
		fail("a second writer was let in");
	EXPECT_ERRNO("a second writer", EBUSY);
}

void op_signal(struct thread *self)
{
	pthread_kill(this_round.threads[pick(self, THREADS)].handle,
		     pick(self, 2) ? SIGUSR1 : SIGUSR2);
}

void op_migrate(struct thread *self)
{
	pthread_t victim = this_round.threads[pick(self, THREADS)].handle;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(pick(self, sysconf(_SC_NPROCESSORS_ONLN)), &cpus);
	errno = pthread_setaffinity_np(victim, sizeof(cpus), &cpus);
	if (errno)
		fail("moving a thread: %m");
}
