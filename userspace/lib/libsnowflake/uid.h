/* SPDX-License-Identifier: MIT */
/*
 * 128-bit ids that need no device. Each is 16 bytes, most significant first,
 * so memcmp() orders them. The functions may be called from any thread and on
 * both sides of fork() or a raw clone(), but not from a signal handler.
 *
 * A child draws new randomness, and starts in a later millisecond than the ids
 * from before the fork, so its first call may sleep for 1 ms.
 *
 * They return 0, or the negative errno of getrandom(), mmap() or madvise(), and
 * then leave nothing usable in @id. Word an error with strerror(-err).
 */
#ifndef LIBSNOWFLAKE_UID_H
#define LIBSNOWFLAKE_UID_H

#include <libsnowflake/api.h>

LIBSNOWFLAKE_BEGIN

#define SNOWFLAKE_UID_SIZE 16

/*
 * A ULID, larger than every earlier one of this process. While the clock is
 * behind the newest one, its timestamp is kept. -ERANGE if the clock is before
 * 1970 or past 48 bits; -EOVERFLOW, as the ULID specification asks, if the 80
 * random bits would wrap within a millisecond, in which they go up by 1.
 */
int snowflake_ulid(uint8_t id[SNOWFLAKE_UID_SIZE]);

/*
 * An RFC 9562 version 7 UUID, ordered in the same way: a 42-bit counter that
 * starts at random in each millisecond, then 32 random bits. A full counter
 * moves on to the next millisecond. -ERANGE as above.
 */
int snowflake_uuid7(uint8_t id[SNOWFLAKE_UID_SIZE]);

/* An RFC 9562 version 4 UUID: 122 random bits. */
int snowflake_uuid4(uint8_t id[SNOWFLAKE_UID_SIZE]);

LIBSNOWFLAKE_END

#endif /* LIBSNOWFLAKE_UID_H */
