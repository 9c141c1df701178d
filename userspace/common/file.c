// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "file.h"
#include "log.h"

#define MAX_LINKS 40

int file_read(const char *path, size_t max, char **text, size_t *length)
{
	FILE *file = fopen(path, "re");
	int err;

	*text = NULL;
	if (!file)
		return -errno;
	*text = must(calloc(1, max + 1));
	*length = fread(*text, 1, max + 1, file);
	err = ferror(file) ? -errno : *length > max ? -EFBIG : 0;
	fclose(file);
	if (err) {
		free(*text);
		*text = NULL;
	}
	return err;
}

bool file_read_line(const char *path, char *line, size_t size)
{
	FILE *file = fopen(path, "re");
	bool found = file && fgets(line, (int)size, file);

	if (file)
		fclose(file);
	if (found)
		line[strcspn(line, "\n")] = '\0';
	return found;
}

int write_all(int fd, const char *text, size_t length)
{
	while (length) {
		ssize_t done = TEMP_FAILURE_RETRY(write(fd, text, length));

		if (done < 0)
			return -errno;
		text += done;
		length -= done;
	}
	return 0;
}

/* A path that is opened one name at a time, so that no name can change after its check. */
struct walk {
	int folder;
	char name[NAME_MAX + 1], rest[PATH_MAX];
	/* Of @name; all zero if there is no such file. */
	struct stat found;
};

static bool is_ours(const struct stat *file)
{
	return !file->st_uid || file->st_uid == geteuid();
}

/* Puts the target of the link @fd before the rest of the path. */
static int follow(struct walk *walk, int fd)
{
	/* An ordinary user's own folders are often writable by a group of that user alone. */
	mode_t others = geteuid() ? 0002 : 0022;
	size_t rest = strlen(walk->rest);
	char target[PATH_MAX];
	struct stat folder;
	ssize_t length = readlinkat(fd, "", target, sizeof(target));

	if (length < 0 || fstat(walk->folder, &folder))
		return -errno;
	if (!is_ours(&walk->found) || !is_ours(&folder) ||
	    ((folder.st_mode & others) && !(folder.st_mode & S_ISVTX)))
		return -EXDEV;
	if (length + rest >= sizeof(walk->rest))
		return -ENAMETOOLONG;
	memmove(walk->rest + length, walk->rest, rest + 1);
	memcpy(walk->rest, target, length);
	return 0;
}

/* Takes the next name off the path, and opens it without following a link. */
static int open_next(struct walk *walk, bool make)
{
	size_t length = *walk->rest == '/' ? 1 : strcspn(walk->rest, "/");
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	int fd;

	if (length >= sizeof(walk->name))
		return -ENAMETOOLONG;
	snprintf(walk->name, sizeof(walk->name), "%.*s", (int)length ?: 1,
		 length ? walk->rest : ".");
	memmove(walk->rest, walk->rest + length, strlen(walk->rest + length) + 1);
	fd = openat(walk->folder, walk->name, flags);
	if (fd < 0 && errno == ENOENT && make &&
	    (!mkdirat(walk->folder, walk->name, 0755) || errno == EEXIST))
		fd = openat(walk->folder, walk->name, flags);
	walk->found = (struct stat){ 0 };
	if (fd < 0)
		return -errno;
	fstat(fd, &walk->found);
	return fd;
}

/* Ends with the last name and its folder, which the caller closes even after an error. */
static int walk_path(struct walk *walk, const char *path, bool make)
{
	int links = 0, err = 0;

	walk->folder = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	if (walk->folder < 0)
		return -errno;
	if (!*path || strlen(path) >= sizeof(walk->rest))
		return *path ? -ENAMETOOLONG : -ENOENT;
	memcpy(walk->rest, path, strlen(path) + 1);
	while (!err) {
		int fd = open_next(walk, make);
		size_t slashes = strspn(walk->rest, "/");

		if (fd < 0)
			return fd == -ENOENT && !*walk->rest ? 0 : fd;
		if (S_ISLNK(walk->found.st_mode)) {
			err = ++links > MAX_LINKS ? -ELOOP : follow(walk, fd);
			close(fd);
		} else if (*walk->rest) {
			memmove(walk->rest, walk->rest + slashes, strlen(walk->rest + slashes) + 1);
			close(walk->folder);
			walk->folder = fd;
		} else {
			close(fd);
			break;
		}
	}
	return err;
}

int folder_open(const char *path, bool make)
{
	struct walk walk = { 0 };
	int fd = walk_path(&walk, path, make);

	if (!fd) {
		fd = openat(walk.folder, walk.name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		fd = fd < 0 ? -errno : fd;
	}
	close(walk.folder);
	return fd;
}

static int replace_in(const struct walk *walk, const char *text, size_t length)
{
	mode_t mode = walk->found.st_mode;
	/* The draft has another ending, so that a reader of "*.prom" passes over it. */
	const char *draft = TEXT("%.200s.%x%llx", walk->name, gettid(), (long long)monotonic_ns());
	int fd, err;

	if (mode && !S_ISREG(mode))
		return -EISDIR;
	fd = openat(walk->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	err = fchmod(fd, mode ? mode & 0777 : 0644) ? -errno : write_all(fd, text, length);
	if (close(fd) && !err)
		err = -errno;
	if (!err && renameat(walk->folder, draft, walk->folder, walk->name))
		err = -errno;
	if (err)
		unlinkat(walk->folder, draft, 0);
	return err;
}

int file_replace(const char *path, const char *text, size_t length)
{
	struct walk walk = { 0 };
	int err = walk_path(&walk, path, false) ?: replace_in(&walk, text, length);

	close(walk.folder);
	return err;
}

const char *file_strerror(int err)
{
	if (err == -EXDEV)
		return "the path has a symbolic link that another user controls; give the real path";
	return err == -EISDIR ? "it is not a regular file" : strerror(-err);
}
