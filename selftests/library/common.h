/* SPDX-License-Identifier: MIT */
/* What the library's tests share. */
#ifndef LIBRARY_TEST_COMMON_H
#define LIBRARY_TEST_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <libsnowflake.h>

#define TIMEOUT 300

/* Ends the program, for set-up that cannot fail and for threads, where ASSERT does not work. */
#define must(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
void give_up(const char *file, int line, const char *what) __attribute__((noreturn));

/* A child through fork(), or through a clone() that libc does not hear of. */
pid_t new_process(bool raw);
bool succeeded(pid_t child);
void *shared_memory(size_t size);

/* Sorts @count items of @size bytes, and counts those that equal their neighbour. */
size_t duplicates(void *items, size_t count, size_t size);
bool increasing(const uint64_t *ids, size_t count);

int64_t wall_ms(void);

/* These use the source in SNOWFLAKE_DEVICE, and end the program if they fail. */
struct snowflake *open_handle(unsigned int flags);
void grant(unsigned int worker, int64_t not_before_ms, int64_t not_after_ms, unsigned int flags);
/* Returns the first millisecond that the slot's next holder may use. */
int64_t revoke_grant(void);
uint64_t next_id(struct snowflake *sf);
struct snowflake_info info_of(struct snowflake *sf);
struct snowflake_stats stats_of(struct snowflake *sf);
uint64_t ids_issued(struct snowflake *sf);

/* Points SNOWFLAKE_DEVICE at a file in a new folder, and returns the file's path. */
const char *name_new_file(void);
void remove_folder(void);

/* Opens and closes a source, and checks that no handle and no descriptor is left. */
int open_error(const char *name, unsigned int flags);
/* Looks in the cause of the last open_error(). */
bool cause_has(const char *words);

/* In the default layout. */
static inline int64_t id_ms(uint64_t id)
{
	return (int64_t)(id >> 22) + 1288834974657;
}

static inline unsigned int id_worker(uint64_t id)
{
	return id >> 12 & 31;
}

#endif /* LIBRARY_TEST_COMMON_H */
