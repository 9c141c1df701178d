// SPDX-License-Identifier: MIT
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

void give_up(const char *file, int line, const char *what)
{
	fprintf(stderr, "# %s:%d: %s does not hold (errno %d)\n", file, line, what, errno);
	abort();
}

pid_t new_process(bool raw)
{
	pid_t pid;

#ifdef __SANITIZE_THREAD__
	/* It would take the child for a thread that races with those of its parent. */
	raw = false;
#endif
	pid = raw ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
	must(pid >= 0);
	return pid;
}

bool succeeded(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED);
	return memory;
}

static int compare(const void *a, const void *b, void *size)
{
	return memcmp(a, b, *(size_t *)size);
}

size_t duplicates(void *items, size_t count, size_t size)
{
	const char *bytes = items;
	size_t found = 0;

	qsort_r(items, count, size, compare, &size);
	for (size_t i = 1; i < count; i++)
		found += !memcmp(bytes + (i - 1) * size, bytes + i * size, size);
	return found;
}

bool increasing(const uint64_t *ids, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (ids[i] <= ids[i - 1])
			return false;
	}
	return true;
}

/* Not clock_gettime(), which some tests replace. */
int64_t wall_ms(void)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	return (int64_t)now.tv_sec * 1000 + now.tv_usec / 1000;
}

struct snowflake *open_handle(unsigned int flags)
{
	struct snowflake *sf;

	must(!snowflake_open(&sf, flags));
	return sf;
}

void grant(unsigned int worker, int64_t not_before_ms, int64_t not_after_ms, unsigned int flags)
{
	struct snowflake *admin = open_handle(SNOWFLAKE_ADMIN);
	struct snowflake_set set = {
		.generation = info_of(admin).generation,
		.not_before_ms = not_before_ms,
		.not_after_ms = not_after_ms,
		.dc = 1,
		.worker = worker,
		.flags = flags,
	};

	must(!snowflake_set_grant(admin, &set, sizeof(set)));
	snowflake_close(admin);
}

int64_t revoke_grant(void)
{
	struct snowflake *admin = open_handle(SNOWFLAKE_ADMIN);
	struct snowflake_revoke revoke = { .generation = info_of(admin).generation };

	must(!snowflake_revoke_grant(admin, &revoke, sizeof(revoke)));
	snowflake_close(admin);
	return revoke.end_ms;
}

uint64_t ids_issued(struct snowflake *sf)
{
	return stats_of(sf).ids_issued;
}

struct snowflake_info info_of(struct snowflake *sf)
{
	struct snowflake_info info;

	must(!snowflake_get_info(sf, &info, sizeof(info)));
	return info;
}

struct snowflake_stats stats_of(struct snowflake *sf)
{
	struct snowflake_stats stats;

	must(!snowflake_get_stats(sf, &stats, sizeof(stats)));
	return stats;
}

uint64_t next_id(struct snowflake *sf)
{
	uint64_t id;

	must(!snowflake_next(sf, &id));
	return id;
}

static char folder[32];

const char *name_new_file(void)
{
	static char name[64];

	must(mkdtemp(strcpy(folder, "/tmp/snowflake-test-XXXXXX")));
	snprintf(name, sizeof(name), "shm:%s/ids", folder);
	setenv("SNOWFLAKE_DEVICE", name, 1);
	unsetenv("SNOWFLAKE_LAYOUT");
	unsetenv("SNOWFLAKE_PARAMETERS");
	return name + strlen("shm:");
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

void remove_folder(void)
{
	must(!nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
}

static int lowest_free_fd(void)
{
	int fd = dup(STDERR_FILENO);

	close(fd);
	return fd;
}

static struct snowflake_cause cause;

int open_error(const char *name, unsigned int flags)
{
	struct snowflake *sf = (void *)&cause;
	int fd = lowest_free_fd();
	int err = snowflake_open_source(&sf, name, flags, &cause);

	must(!err == !!sf);
	snowflake_close(sf);
	must(lowest_free_fd() == fd);
	return err;
}

bool cause_has(const char *words)
{
	if (!strstr(cause.text, words))
		fprintf(stderr, "# the cause is: %s\n", cause.text);
	return strstr(cause.text, words);
}
