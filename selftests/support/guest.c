// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest.h"

#define KSFT_SKIP 4

static const char *module_path = "/snowflake.ko";

static void __attribute__((constructor(101))) require_guest(void)
{
	const char *disposable = getenv("SNOWFLAKE_DISPOSABLE");

	if (disposable && !strcmp(disposable, "1")) {
		module_path = getenv("SNOWFLAKE_MODULE") ?: module_path;
		return;
	}
	if (!access(module_path, F_OK))
		return;
	dprintf(STDOUT_FILENO, "TAP version 13\n1..0 # SKIP %s %s\n", program_invocation_short_name,
		"loads modules and sets the clock: use selftests/vm/run, or SNOWFLAKE_DISPOSABLE=1");
	_exit(KSFT_SKIP);
}

void guest_die(const char *what)
{
	printf("# %s: %m\n", what);
	fflush(stdout);
	abort();
}

int guest_open(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC);

	if (fd < 0)
		guest_die(path);
	return fd;
}

bool guest_has_driver_built_in(void)
{
	return !access("/sys/module/snowflake", F_OK) &&
	       access("/sys/module/snowflake/initstate", F_OK);
}

int guest_try_load(const char *params)
{
	int fd, err;

	if (guest_has_driver_built_in())
		_exit(KSFT_SKIP);
	fd = guest_open(module_path, O_RDONLY);
	err = syscall(SYS_finit_module, fd, params, 0) ? -errno : 0;
	close(fd);
	return err;
}

int guest_try_unload(void)
{
	return syscall(SYS_delete_module, "snowflake", O_NONBLOCK) ? -errno : 0;
}

void guest_load(const char *params)
{
	/* The files of a process that has just ended, or of an io_uring, close a little later. */
	for (int tries = 0; guest_try_unload() == -EWOULDBLOCK && tries < 3000; tries++)
		sleep_ns(10 * NS_PER_MS);
	errno = -guest_try_load(params);
	if (errno)
		guest_die("loading the module");
}

int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void sleep_ns(int64_t ns)
{
	struct timespec left = { ns / NS_PER_S, ns % NS_PER_S };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}
