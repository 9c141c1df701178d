// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <string.h>

#include "common/exposition.h"
#include "common/file.h"
#include "common/log.h"
#include "daemon/setup.h"
#include "metrics.h"
#include "outlet.h"

static void print_metrics(FILE *out, const struct lease *lease)
{
	const struct lease_counters *counters = &lease->counters;
	char worker[16] = "", labels[48];

	if (lease->shown.worker != LEASE_AUTO)
		snprintf(worker, sizeof(worker), "%u", lease->shown.worker);
	snprintf(labels, sizeof(labels), "dc=\"%u\",worker=\"%s\"", lease->shown.dc, worker);

	exposition_metric(out, "worker_lease_renew_total", "counter",
			  "Claims and renewals that reached the module.", labels, "%" PRIu64,
			  counters->renewals);
	exposition_metric(out, "worker_lease_renew_fail_total", "counter",
			  "Attempts to claim or renew that failed.", labels, "%" PRIu64,
			  counters->failures);
	exposition_metric(out, "worker_lease_last_success_timestamp_seconds", "gauge",
			  "When the last claim or renewal succeeded; 0 before the first.", labels,
			  "%.3f", counters->last_success_ms / 1000.0);
	exposition_metric(out, "worker_lease_window_seconds", "gauge", "The configured window.",
			  labels, "%.3f", config.window / 1000.0);
	exposition_metric(out, "worker_lease_end_timestamp_seconds", "gauge",
			  "The end of the grant that the daemon holds; 0 without one.", labels,
			  "%.3f", lease->term.granted_end_ms / 1000.0);
}

static void write_file(const char *text)
{
	static int last_err;
	int err = file_replace(config.metrics_file, text, strlen(text));

	if (err && err != last_err)
		log_line(LOG_WARNING, "cannot write %s: %s", config.metrics_file,
			 file_strerror(err));
	last_err = err;
}

void metrics_write(const struct lease *lease)
{
	static struct outlet outlet = { .write = write_file };
	char text[2048];
	FILE *out = fmemopen(text, sizeof(text), "w");

	if (!out)
		return;
	print_metrics(out, lease);
	fclose(out);
	outlet_post(&outlet, text);
}
