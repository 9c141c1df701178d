/* SPDX-License-Identifier: GPL-2.0 */
/* What the module's selftests share. Calls on the device return a negative errno. */
#ifndef SELFTESTS_MODULE_UTIL_H
#define SELFTESTS_MODULE_UTIL_H

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <snowflake.h>

#include "guest.h"

#define DEVICE	    "/dev/snowflake"
#define TEXT_DEVICE "/dev/snowflake-text"
#define SYSFS	    "/sys/class/snowflake/snowflake/"
#define PARAMS	    "/sys/module/snowflake/parameters/"
#define EPOCH_MS    1288834974657LL
#define HOUR_MS	    3600000LL

/* Four ids a millisecond, so that even an emulated CPU uses them up. Only the widths differ. */
#define NARROW "dc=1 worker=4 worker_bits=15 seq_bits=2"

static inline int64_t id_ms(int64_t id)
{
	return (id >> 22) + EPOCH_MS;
}

static inline int id_dc(int64_t id)
{
	return id >> 17 & 31;
}

static inline int id_worker(int64_t id)
{
	return id >> 12 & 31;
}

static inline int id_seq(int64_t id)
{
	return id & 4095;
}

/*
 * Puts the clock right and loads the module anew. Where the driver is built in, a
 * new grant stands in for "dc=1 worker=4", and other @params skip the test.
 */
void fresh(const char *params);

/* fresh(), and a descriptor that may change the grant. */
int fresh_admin(const char *params);

int64_t now_ms(void);
void set_clock_ms(int64_t ms);
void step_clock_ms(int64_t ms);

/* A negative errno in place of -1. */
long checked(long result);

/* An id, or a negative errno. */
int64_t next_id(int fd);

struct snowflake_info get_info(int fd);
struct snowflake_stats get_stats(int fd);

/* These pass the current generation. revoke_grant() returns end_ms. */
int set_window(int fd, unsigned int worker, int64_t from_ms, int64_t to_ms, unsigned int flags);
int set_worker(int fd, unsigned int worker);
int extend_grant(int fd, int64_t to_ms);
int64_t revoke_grant(int fd);

/* The content of a file without its last newline, valid until the next call. */
const char *slurp(const char *path);
int spit(const char *path, const char *text);

/* The kernel's log from this call on, and how many lines since the last look hold @text. */
int log_open(void);
int log_count(int log, const char *text);

/* @handler runs without SA_RESTART. */
void catch_signal(int signum, void (*handler)(int));
void ignore_in_handler(int signum);

/* The exit status of @pid, or the negative of the signal that ended it. */
int reap(pid_t pid);

#endif /* SELFTESTS_MODULE_UTIL_H */
