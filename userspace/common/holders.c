// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"
#include "file.h"
#include "holders.h"
#include "util.h"

/* 1 if the process has a device of this major open, 0 if not, or a negative errno. */
static int inspect(struct holder *holder, unsigned int device_major)
{
	DIR *fds = opendir(TEXT("/proc/%d/fd", holder->pid));
	struct dirent *entry;
	int found = 0;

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
		file_read_line(TEXT("/proc/%d/comm", holder.pid), holder.name, sizeof(holder.name));
		/* Any process chooses its own name. */
		make_printable(holder.name);
		if (count < max)
			holders[count] = holder.writes && count ? holders[0] : holder;
		if (holder.writes)
			holders[0] = holder;
		count++;
	}
	closedir(proc);
	return count;
}
