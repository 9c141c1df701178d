// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/exposition.h"
#include "common/file.h"
#include "common/log.h"
#include "common/note.h"
#include "common/signals.h"
#include "daemon/setup.h"
#include "publish.h"

/* A file that a thread of its own writes, so that a disk that hangs cannot hold up a renewal. */
struct outlet {
	int (*write)(const char *text);
	const char *path, *purpose; /* for the warning */

	char *_Atomic waiting; /* only the newest text is kept */
	sem_t posted; /* with nothing waiting, it ends the thread */
	pthread_t thread;
	bool started;
};

static void *keep_writing(void *arg)
{
	struct outlet *outlet = arg;

	for (int last_err = 0, err;; last_err = err) {
		char *text;

		TEMP_FAILURE_RETRY(sem_wait(&outlet->posted));
		text = atomic_exchange(&outlet->waiting, NULL);
		if (!text)
			return NULL;
		err = outlet->write(text);
		free(text);
		if (err && err != last_err)
			log_line(LOG_WARNING, "cannot write %s%s: %s", outlet->path,
				 outlet->purpose, file_strerror(err));
	}
}

static void stop_writing(UNUSED int status, void *arg)
{
	struct outlet *outlet = arg;

	sem_post(&outlet->posted);
	thread_wait_briefly(outlet->thread);
}

static void post(struct outlet *outlet, const char *text)
{
	char *unwritten;

	if (!outlet->started) {
		sem_init(&outlet->posted, 0, 0);
		if (thread_start(&outlet->thread, keep_writing, outlet))
			return;
		on_exit(stop_writing, outlet);
		outlet->started = true;
	}
	unwritten = atomic_exchange(&outlet->waiting, must(strdup(text)));
	if (!unwritten)
		sem_post(&outlet->posted);
	free(unwritten);
}

static char note_file[PATH_MAX];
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
	note_fd = create_locked(note_path(note_file, config.runtime_dir));
}

static int write_note(const char *text)
{
	ssize_t len = strlen(text);

	/* A sandbox may keep root out of a folder in which our user can write. */
	if (note_fd < 0)
		note_fd = create_locked(note_file);
	if (note_fd < 0)
		return note_fd;
	return pwrite(note_fd, text, len, 0) < 0 || ftruncate(note_fd, len) ? -errno : 0;
}

void publish_note(struct note note)
{
	static struct outlet outlet = { write_note, note_file,
					.purpose = ", which snowflakectl status shows" };
	static char last[NOTE_SIZE];
	char text[NOTE_SIZE];

	note_format(text, &note);
	if (strcmp(text, last) != 0)
		post(&outlet, text);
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

static int write_metrics(const char *text)
{
	return file_replace(config.metrics_file, text, strlen(text));
}

void publish_metrics(const struct lease *lease)
{
	static struct outlet outlet = { write_metrics, .purpose = "" };
	char text[2048];
	FILE *out = must(fmemopen(text, sizeof(text), "w"));

	if (!outlet.started)
		outlet.path = config.metrics_file;
	print_metrics(out, lease);
	fclose(out);
	post(&outlet, text);
}
