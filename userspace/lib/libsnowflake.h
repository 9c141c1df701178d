/* SPDX-License-Identifier: MIT */
/*
 * libsnowflake: ids from /dev/snowflake or another source. Link with -lsnowflake.
 *
 * A function that can fail returns 0 or a negative errno. None exits, and none
 * prints, but for a warning where "local" is opened in production. Any number of
 * threads may share a handle, and it stays valid on both sides of fork(); only
 * snowflake_close() and snowflake_set_max_age() must not overlap another call.
 */
#ifndef LIBSNOWFLAKE_H
#define LIBSNOWFLAKE_H

#include <snowflake.h>

#include <libsnowflake/audit.h>
#include <libsnowflake/decode.h>
#include <libsnowflake/encoding.h>
#include <libsnowflake/layout.h>
#include <libsnowflake/reader.h>
#include <libsnowflake/times.h>
#include <libsnowflake/uid.h>

LIBSNOWFLAKE_BEGIN

struct snowflake;

/* Return -EAGAIN where a read would sleep. Poll snowflake_fd() and try again. */
#define SNOWFLAKE_NONBLOCK (1U << 0)
/*
 * Serve ids from a batch that each thread reads ahead, mostly with no system
 * call. They stay unique, across fork() too, and increase within a thread. But
 * they may be one kernel tick (1 to 10 ms) old, so threads are not ordered
 * against each other, and a refusal may show that much later.
 */
#define SNOWFLAKE_CACHED (1U << 1)
/* Allow changes to the grant. A source has one such handle; the module wants CAP_SYS_ADMIN. */
#define SNOWFLAKE_ADMIN (1U << 2)

#define SNOWFLAKE_LARGEST_MAX_AGE_MS 60000

/* The kinds of source, by the form of their names. */
enum snowflake_source {
	SNOWFLAKE_SOURCE_DEVICE = 0, /* a path: the kernel module */
	SNOWFLAKE_SOURCE_SHM = 1, /* shm:PATH: the same generator in a shared file */
	SNOWFLAKE_SOURCE_LOCAL = 2, /* local: one that needs no set-up, for development */
	SNOWFLAKE_SOURCE_HTTP = 3, /* [loan+]http[s]://: this library cannot open it */
};

/* The name of the source that snowflake_open() uses: $SNOWFLAKE_DEVICE, or /dev/snowflake. */
const char *snowflake_device_path(void);

/* The kind of source that @name stands for. NULL means snowflake_device_path(). */
enum snowflake_source snowflake_source_kind(const char *name);

/*
 * Opens the source. It succeeds in any state of the generator. -ENOENT and
 * -ENXIO mean that the module is not loaded, -ENOTTY that the path is some
 * other file, -EBUSY that another SNOWFLAKE_ADMIN handle exists. On failure
 * *@sf is NULL.
 */
int snowflake_open(struct snowflake **sf, unsigned int flags);

/*
 * The same for the source @name, or snowflake_device_path() if that is NULL. On
 * failure @cause, if not NULL, names the source and says what is wrong with it.
 */
int snowflake_open_source(struct snowflake **sf, const char *name, unsigned int flags,
			  struct snowflake_cause *cause);

/*
 * Lets a SNOWFLAKE_CACHED handle serve ids whose timestamps are up to @ms old,
 * so that it reads the source less often. 0 restores the default of one kernel
 * tick. -EINVAL for another handle, or above SNOWFLAKE_LARGEST_MAX_AGE_MS.
 */
int snowflake_set_max_age(struct snowflake *sf, unsigned int ms);

/* Accepts NULL. A grant outlives the handle that set it. */
void snowflake_close(struct snowflake *sf);

/*
 * A descriptor to poll() for POLLIN after -EAGAIN. It is close-on-exec. Do not
 * close it. Only for the module is it the device.
 */
int snowflake_fd(const struct snowflake *sf);

/* One id. enum snowflake_state lists the refusals. Signals do not interrupt it. */
LIBSNOWFLAKE_HOT int snowflake_next(struct snowflake *sf, uint64_t *id);

/* @count increasing ids, or an error; then use none of them. */
int snowflake_fill(struct snowflake *sf, uint64_t *ids, size_t count);

/*
 * Between 1 and @count increasing ids, their number in *@filled, or an error.
 * Use it for batches on a SNOWFLAKE_NONBLOCK handle, where snowflake_fill()
 * cannot get more than one millisecond holds.
 */
int snowflake_fill_some(struct snowflake *sf, uint64_t *ids, size_t count, size_t *filled);

/*
 * The ioctls, which <snowflake.h> describes. @size is sizeof the struct, so
 * that a program keeps working when the struct grows.
 */
int snowflake_get_info(struct snowflake *sf, struct snowflake_info *info, size_t size);
int snowflake_get_stats(struct snowflake *sf, struct snowflake_stats *stats, size_t size);
int snowflake_set_grant(struct snowflake *sf, struct snowflake_set *set, size_t size);
int snowflake_extend_grant(struct snowflake *sf, const struct snowflake_extend *extend,
			   size_t size);
int snowflake_revoke_grant(struct snowflake *sf, struct snowflake_revoke *revoke, size_t size);

/* A state's name as sysfs spells it, or "unknown". */
const char *snowflake_state_name(unsigned int state);

/* What an errno of either sign means here, as a static string. */
const char *snowflake_strerror(int err);

LIBSNOWFLAKE_END

#endif /* LIBSNOWFLAKE_H */
