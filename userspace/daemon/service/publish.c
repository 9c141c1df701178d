// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/exposition.h"
#include "common/file.h"
#include "common/log.h"
#include "common/note.h"
#include "daemon/setup.h"
#include "outlet.h"
#include "publish.h"

/* Or a negative errno. */
static int note_fd = -EBADF;

/* A new file, which is locked before others may open it: a reader's lock could keep ours out. */
static int create_locked(char *path)
{
	const struct flock lock = { .l_type = F_WRLCK };
	const char *name = basename(strdupa(path));
	int folder = folder_open(dirname(strdupa(path)), false), fd, err = 0;

	if (folder < 0)
		return folder;
	unlinkat(folder, name, 0);
	fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fcntl(fd, F_OFD_SETLK, &lock) || fchmod(fd, 0644))
		err = -errno;
	if (fd >= 0 && err)
		close(fd);
	close(folder);
	return err ?: fd;
}

void publish_open(void)
{
	char path[PATH_MAX];

	note_fd = create_locked(note_path(path, config.runtime_dir));
}

static void write_note(const char *text)
{
	static int last_err;
	ssize_t len = strlen(text);
	char path[PATH_MAX];
	int err;

	/* A sandbox may keep root out of a folder in which our user can write. */
	if (note_fd < 0)
		publish_open();
	err = note_fd < 0 ? note_fd : 0;
	if (!err && (pwrite(note_fd, text, len, 0) < 0 || ftruncate(note_fd, len)))
		err = -errno;
	if (err && err != last_err)
		log_line(LOG_WARNING, "cannot write %s, which snowflakectl status shows: %s",
			 note_path(path, config.runtime_dir), file_strerror(err));
	last_err = err;
}

void publish_note(const char *sentence)
{
	static struct outlet outlet = { .write = write_note };
	static char last[NOTE_SIZE];
	char text[NOTE_SIZE];

	snprintf(text, sizeof(text), NOTE_FORMAT "%.*s\n", (int)strcspn(sentence, "\n"), sentence);
	if (strcmp(text, last) != 0)
		outlet_post(&outlet, text);
	memcpy(last, text, sizeof(last));
}

static void print_metrics(FILE *out, const struct lease *lease)
{
	const struct lease_counters *counters = &lease->counters;
	const char *worker =
		lease->shown.worker == LEASE_AUTO ? "" : TEXT("%u", lease->shown.worker);
	const char *labels = TEXT("dc=\"%u\",worker=\"%s\"", lease->shown.dc, worker);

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

static void write_metrics(const char *text)
{
	static int last_err;
	int err = file_replace(config.metrics_file, text, strlen(text));

	if (err && err != last_err)
		log_line(LOG_WARNING, "cannot write %s: %s", config.metrics_file,
			 file_strerror(err));
	last_err = err;
}

void publish_metrics(const struct lease *lease)
{
	static struct outlet outlet = { .write = write_metrics };
	char text[2048];
	FILE *out = fmemopen(text, sizeof(text), "w");

	if (!out)
		return;
	print_metrics(out, lease);
	fclose(out);
	outlet_post(&outlet, text);
}
