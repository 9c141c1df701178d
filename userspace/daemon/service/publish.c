// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
