// SPDX-License-Identifier: MIT
/* The text file for node_exporter's textfile collector. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "daemon/setup.h"
#include "metrics.h"

static void begin_metric(FILE *file, const struct slot *slot, const char *name, const char *type,
			 const char *help)
{
	fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
	fprintf(file, "%s{dc=\"%u\",worker=\"", name, slot->dc);
	if (slot->worker != LEASE_AUTO)
		fprintf(file, "%u", slot->worker);
	fputs("\"} ", file);
}

static void print_metrics(FILE *file, const struct lease *lease)
{
	const struct lease_counters *counters = &lease->counters;

	begin_metric(file, &lease->shown, "snowflake_worker_lease_renew_total", "counter",
		     "Claims and renewals that reached the module.");
	fprintf(file, "%" PRIu64 "\n", counters->renewals);
	begin_metric(file, &lease->shown, "snowflake_worker_lease_renew_fail_total", "counter",
		     "Attempts to claim or renew that failed.");
	fprintf(file, "%" PRIu64 "\n", counters->failures);
	begin_metric(file, &lease->shown, "snowflake_worker_lease_last_success_timestamp_seconds",
		     "gauge", "When the last claim or renewal succeeded; 0 before the first.");
	fprintf(file, "%.3f\n", counters->last_success_ms / 1000.0);
}

/* Leaves the cause in errno. */
static bool write_new(const char *path, const struct lease *lease)
{
	bool written;
	FILE *file;

	/* O_EXCL, for a folder that others can write to. */
	unlink(path);
	file = fopen(path, "wxe");
	if (!file)
		return false;
	print_metrics(file, lease);
	written = !fchmod(fileno(file), 0644) && !ferror(file);
	return !fclose(file) && written;
}

void metrics_write(const struct lease *lease)
{
	static int last_err;
	char path[PATH_MAX + 8];
	int err = 0;

	snprintf(path, sizeof(path), "%s.new", config.metrics_file);
	if (!write_new(path, lease) || rename(path, config.metrics_file)) {
		err = errno;
		unlink(path);
	}
	if (err && err != last_err)
		log_line(LOG_WARNING, "cannot write %s: %s", config.metrics_file, strerror(err));
	last_err = err;
}
