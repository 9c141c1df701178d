// SPDX-License-Identifier: MIT
/* Where the source "local" keeps its file. The language packages use the same folder. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "local.h"

#define OPEN_TRIES 5

static int prepare(char path[PATH_MAX], const struct sf_layout *layout, struct open_fault *fault)
{
	int length = snprintf(path, PATH_MAX, "/tmp/snowflake-local-%u", geteuid());
	struct stat status;

	if (!lstat("/dev/snowflake", &status))
		return refuse_with(fault, EEXIST, "unset SNOWFLAKE_DEVICE",
				   "it is for development, and this host has /dev/snowflake");
	if ((mkdir(path, 0700) && errno != EEXIST) || lstat(path, &status)) {
		int err = errno;

		return refuse_open(fault, err, "cannot make %s: %s", path, strerror(err));
	}
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || status.st_mode & 077)
		return refuse_with(fault, EACCES, "remove it",
				   "%s must be your own folder, with mode 0700 and no link", path);

	/* A file for each layout, as one user may work on projects with different ones. */
	snprintf(path + length, PATH_MAX - length, "/libsnowflake-" SHM_VERSION "-%u,%u,%u,%u@%llu",
		 layout->time_bits, layout->dc_bits, layout->worker_bits, layout->seq_bits,
		 layout->epoch_ms);
	return 0;
}

/* Only a sign of production, so it does not refuse: tests run in pods too. */
static void warn_once(void)
{
	static atomic_flag looked = ATOMIC_FLAG_INIT;
	const char *pod = secure_getenv("KUBERNETES_SERVICE_HOST"), *sign;
	struct stat status;

	if (atomic_flag_test_and_set(&looked))
		return;
	if (!lstat("/run/snowflaked", &status) || !lstat("/run/snowflake/ids", &status))
		sign = "this host runs snowflaked";
	else if (pod && *pod)
		sign = "this is a Kubernetes pod";
	else
		return;
	fprintf(stderr,
		"snowflake: SNOWFLAKE_DEVICE=local is for development, but %s; its ids can equal those of other hosts, containers and users\n",
		sign);
}

int snowflake_local_open(struct shm_mapping **mapping, const struct sf_layout *layout,
			 struct open_fault *fault)
{
	char path[PATH_MAX];
	int err;

	/* The folder may be deleted at any point. */
	for (int i = 0; i < OPEN_TRIES; i++) {
		err = prepare(path, layout, fault) ?:
			      snowflake_mapping_open(mapping, path, SHM_LOCAL, layout, fault);
		/* Whoever is setting the file up has stopped. It will follow to the next one. */
		if (err == -EBUSY)
			unlink(path);
		else if (err != -ENOENT && err != -EIDRM)
			break;
	}
	if (!err)
		warn_once();
	return err;
}
