// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

static int64_t boot_ns;
static pid_t main_pid;
static struct snowflake_stats stats_at_start;

static void set_clock_ns(int64_t ns)
{
	struct timespec time = { ns / NS_PER_S, ns % NS_PER_S };

	if (clock_settime(CLOCK_REALTIME, &time))
		guest_die("clock_settime");
}

static void restore_clock(void)
{
	set_clock_ns(boot_ns + clock_ns(CLOCK_BOOTTIME));
}

static void __attribute__((constructor)) remember_clock(void)
{
	boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
	main_pid = getpid();
}

static void __attribute__((destructor)) clean_up(void)
{
	if (getpid() != main_pid)
		return;
	guest_try_unload();
	restore_clock();
}

/* A driver that is built in keeps its layout, its counters and its newest ids. */
static void start_built_in_anew(void)
{
	int fd = guest_open(DEVICE, O_RDWR);

	if (spit(PARAMS "max_wait_ms", "10") || spit(PARAMS "max_ahead_ms", "0") ||
	    spit(PARAMS "seq_spread", "0") || set_worker(fd, 4))
		guest_die("a new grant");
	if (now_ms() <= get_info(fd).last_ms)
		set_clock_ms(get_info(fd).last_ms + 1);
	stats_at_start = get_stats(fd);
	close(fd);
}

void fresh(const char *params)
{
	restore_clock();
	memset(&stats_at_start, 0, sizeof(stats_at_start));
	if (guest_has_driver_built_in() && !strcmp(params, "dc=1 worker=4"))
		start_built_in_anew();
	else
		guest_load(params);
}

int fresh_admin(const char *params)
{
	fresh(params);
	return guest_open(DEVICE, O_RDWR);
}

int64_t now_ms(void)
{
	return clock_ns(CLOCK_REALTIME) / NS_PER_MS;
}

void set_clock_ms(int64_t ms)
{
	set_clock_ns(ms * NS_PER_MS);
}

void step_clock_ms(int64_t ms)
{
	set_clock_ns(clock_ns(CLOCK_REALTIME) + ms * NS_PER_MS);
}

long checked(long result)
{
	return result < 0 ? -errno : result;
}

int64_t next_id(int fd)
{
	int64_t id = -1;
	long got = checked(read(fd, &id, sizeof(id)));

	if (got < 0)
		return got;
	if (got != sizeof(id) || id < 0)
		guest_die("a read returned something that is not an id");
	return id;
}

struct snowflake_info get_info(int fd)
{
	struct snowflake_info info;

	memset(&info, 0xa5, sizeof(info));
	if (ioctl(fd, SNOWFLAKE_IOC_INFO, &info))
		guest_die("SNOWFLAKE_IOC_INFO");
	return info;
}

struct snowflake_stats get_stats(int fd)
{
	struct snowflake_stats stats;

	memset(&stats, 0xa5, sizeof(stats));
	if (ioctl(fd, SNOWFLAKE_IOC_STATS, &stats))
		guest_die("SNOWFLAKE_IOC_STATS");
	for (size_t i = 0; i < sizeof(stats) / sizeof(__u64); i++)
		((__u64 *)&stats)[i] -= ((__u64 *)&stats_at_start)[i];
	return stats;
}

int set_window(int fd, unsigned int worker, int64_t from_ms, int64_t to_ms, unsigned int flags)
{
	struct snowflake_set set = {
		.generation = get_info(fd).generation,
		.not_before_ms = from_ms,
		.not_after_ms = to_ms,
		.dc = 1,
		.worker = worker,
		.flags = flags,
	};

	return checked(ioctl(fd, SNOWFLAKE_IOC_SET, &set));
}

int set_worker(int fd, unsigned int worker)
{
	return set_window(fd, worker, 0, SNOWFLAKE_NO_END, 0);
}

int extend_grant(int fd, int64_t to_ms)
{
	struct snowflake_extend extend = { get_info(fd).generation, to_ms, 0, 0 };

	return checked(ioctl(fd, SNOWFLAKE_IOC_EXTEND, &extend));
}

int64_t revoke_grant(int fd)
{
	struct snowflake_revoke revoke = { .generation = get_info(fd).generation };

	return ioctl(fd, SNOWFLAKE_IOC_REVOKE, &revoke) ? -errno : revoke.end_ms;
}

const char *slurp(const char *path)
{
	static char text[1 << 16];
	int fd = guest_open(path, O_RDONLY);
	size_t length = 0;
	ssize_t got;

	while ((got = read(fd, text + length, sizeof(text) - 1 - length)) > 0)
		length += got;
	if (got < 0)
		guest_die(path);
	close(fd);
	text[length - (length && text[length - 1] == '\n')] = 0;
	return text;
}

int spit(const char *path, const char *text)
{
	int fd = guest_open(path, O_WRONLY | O_TRUNC);
	long result = checked(write(fd, text, strlen(text)));

	close(fd);
	return result < 0 ? result : 0;
}

int log_open(void)
{
	int log = guest_open("/dev/kmsg", O_RDONLY | O_NONBLOCK);

	lseek(log, 0, SEEK_END);
	return log;
}

int log_count(int log, const char *text)
{
	char line[2048];
	int count = 0;
	ssize_t got;

	while ((got = read(log, line, sizeof(line) - 1)) > 0) {
		line[got] = 0;
		count += !!strstr(line, text);
	}
	return count;
}

void catch_signal(int signum, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler };

	if (sigaction(signum, &action, NULL))
		guest_die("sigaction");
}

void ignore_in_handler(int signum)
{
}

int reap(pid_t pid)
{
	int status;

	while (waitpid(pid, &status, 0) != pid)
		if (errno != EINTR)
			guest_die("waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
