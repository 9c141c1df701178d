// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "file.h"
#include "holders.h"
#include "text/text.h"
#include "util.h"

static void read_name(struct holder *holder)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/comm", holder->pid);
	file_read_line(path, holder->name, sizeof(holder->name));
	/* Any process chooses its own name. */
	make_printable(holder->name);
}

/* 1 if the process has a device of this major open, 0 if not, or a negative errno. */
static int inspect(struct holder *holder, unsigned int device_major)
{
	struct dirent *entry;
	char path[32];
	int found = 0;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", holder->pid);
	fds = opendir(path);
	if (!fds)
		return -errno;
	while ((entry = readdir(fds))) {
		struct statx file;
		struct stat link;

		/* Without DONT_SYNC, a file on a dead NFS server would hang us. */
		if (statx(dirfd(fds), entry->d_name, AT_STATX_DONT_SYNC, STATX_TYPE, &file)) {
			/* Without CAP_SYS_PTRACE, root can list the links but not follow them. */
			if (errno == EACCES && !found)
				found = -EACCES;
			continue;
		}
		if (!S_ISCHR(file.stx_mode) || file.stx_rdev_major != device_major)
			continue;
		found = 1;
		/* The link's mode shows how the file was opened. */
		if (!fstatat(dirfd(fds), entry->d_name, &link, AT_SYMLINK_NOFOLLOW))
			holder->writes |= !!(link.st_mode & 0200);
	}
	closedir(fds);
	return found;
}

size_t find_holders(struct holder *holders, size_t max, size_t *hidden)
{
	struct dirent *entry;
	struct stat node;
	size_t count = 0;
	DIR *proc;

	*hidden = 0;
	if (stat(snowflake_device_path(), &node) || !S_ISCHR(node.st_mode))
		return 0;
	proc = opendir("/proc");
	if (!proc)
		return 0;
	while ((entry = readdir(proc))) {
		struct holder holder = { .pid = (pid_t)strtol(entry->d_name, NULL, 10) };
		int found;

		if (holder.pid <= 0 || holder.pid == getpid())
			continue;
		found = inspect(&holder, major(node.st_rdev));
		*hidden += found == -EACCES;
		if (found <= 0)
			continue;
		read_name(&holder);
		if (count < max)
			holders[count] = holder.writes && count ? holders[0] : holder;
		if (holder.writes)
			holders[0] = holder;
		count++;
	}
	closedir(proc);
	return count;
}
