// SPDX-License-Identifier: MIT
/*
 * A file for each key: the value, and then a line with its version. Writers
 * take a lock and rename a new file into place, so readers need no lock.
 *
 * Root may be writing into a folder that another user owns, so nothing inside the
 * store is opened through a symbolic link.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend.h"
#include "common/file.h"

#define NEW_NAME(value) TEXT("%s.new", key_name((value)->key))
#define FILE_SIZE	(CODEC_SIZE + 64)
/* Stands in for a version that cannot be read, so that a repair can name the file's version. */
#define DAMAGED_VERSION 1
#define LOCK_POLL_MS	5

/* The folders are open only during a call, so that a store that was replaced is noticed. */
struct files {
	int folders[3]; /* from the store's own down to the key's, as in slots/DC/WORKER */
	int depth;
	const char *path;
};

static enum store_result fail(struct call *call, enum store_result result, const char *verb,
			      const char *name)
{
	if (errno == ELOOP || errno == ENOTDIR)
		return call_fail(
			call, result,
			"cannot %s %s: there is a symbolic link or a stray file in its path", verb,
			name);
	return call_fail(call, result, "cannot %s %s: %m", verb, name);
}

static int key_folder(const struct files *files)
{
	return files->folders[files->depth - 1];
}

static const char *key_name(const char *key)
{
	const char *slash = strrchr(key, '/');

	return slash ? slash + 1 : key;
}

static int64_t modified_ms(int fd)
{
	struct stat st;

	return fstat(fd, &st) ? 0 : st.st_mtim.tv_sec * 1000LL + st.st_mtim.tv_nsec / NS_PER_MS;
}

/* Appends the version line to the @len bytes in @text, and returns the new length. */
static size_t add_version(char text[FILE_SIZE], size_t len, uint64_t version)
{
	len += snprintf(text + len, FILE_SIZE - len, "version %" PRIu64 " ", version);
	return len +
	       snprintf(text + len, FILE_SIZE - len, "%08" PRIx32 "\n", codec_crc32(text, len));
}

static struct value *add_file(struct call *call, const char *key, const char *text, size_t len)
{
	const char *line = len ? memrchr(text, '\n', len - 1) : NULL;
	char expected[FILE_SIZE];
	struct value *value;

	if (line && !strncmp(line, "\nversion ", 9)) {
		uint64_t version = strtoull(line + 9, NULL, 10);
		size_t body = line + 1 - text;

		memcpy(expected, text, body);
		if (version > DAMAGED_VERSION && add_version(expected, body, version) == len &&
		    !memcmp(expected, text, len))
			return call_add(call, key, text, body, version);
		len = body;
	}
	value = call_add(call, key, text, len, DAMAGED_VERSION);
	value->damage = "is corrupt: its version line is missing or has a wrong checksum";
	return value;
}

static enum store_result read_key(struct files *files, struct call *call, const char *key)
{
	int fd = openat(key_folder(files), key_name(key),
			O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	char text[CODEC_SIZE + 1];
	size_t len = 0;
	ssize_t got;

	if (fd < 0)
		return fail(call, errno == ENOENT ? STORE_MISSING : STORE_UNAVAILABLE, "open", key);
	while ((got = read(fd, text + len, CODEC_SIZE - len)) > 0)
		len += got;
	text[len] = 0;
	if (got)
		fail(call, STORE_UNAVAILABLE, "read", key);
	else
		add_file(call, key, text, len)->written_ms = modified_ms(fd);
	close(fd);
	return got ? STORE_UNAVAILABLE : STORE_OK;
}

/* Writes the new file beside the old one. Returns its descriptor, or -1. */
static int stage(struct files *files, struct call *call, const struct value *value)
{
	const char *name = NEW_NAME(value);
	char text[FILE_SIZE];
	size_t len;
	int fd;

	memcpy(text, value->text, value->len);
	len = add_version(text, value->len, value->version);
	unlinkat(key_folder(files), name, 0);
	fd = openat(key_folder(files), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd >= 0 && !write_all(fd, text, len))
		return fd;

	fail(call, STORE_UNAVAILABLE, "write the new", value->key);
	if (fd >= 0)
		close(fd);
	unlinkat(key_folder(files), name, 0);
	return -1;
}

static enum store_result sync_staged(struct call *call, const struct value *value, int fd)
{
	return fsync(fd) ? fail(call, STORE_UNAVAILABLE, "sync the new", value->key) : STORE_OK;
}

static enum store_result install(struct files *files, struct call *call, const struct value *value)
{
	if (renameat(key_folder(files), NEW_NAME(value), key_folder(files), key_name(value->key)))
		return fail(call, STORE_UNKNOWN, "rename the new", value->key);
	return STORE_OK;
}

/* Syncs the key's folder and those above it, any of which may be new. */
static bool sync_folders(struct files *files)
{
	int parent;
	bool ok;

	for (int i = files->depth; i--;) {
		if (fsync(files->folders[i]))
			return false;
	}
	/* The store's own name is in a folder that we may not be allowed to open. */
	parent = openat(files->folders[0], "..", O_RDONLY | O_CLOEXEC);
	if (parent < 0)
		return errno == EACCES;
	ok = !fsync(parent);
	close(parent);
	return ok;
}

static enum store_result do_get(struct files *files, struct call *call)
{
	return read_key(files, call, call->key);
}

static enum store_result do_list(struct files *files, struct call *call)
{
	enum store_result result = STORE_OK;
	struct dirent **entries;
	int count = scandirat(key_folder(files), ".", &entries, NULL, NULL);

	if (count < 0)
		return fail(call, STORE_UNAVAILABLE, "list", call->key);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!result && !name[strspn(name, "0123456789")] &&
		    read_key(files, call, TEXT("%s/%s", call->key, name)) == STORE_UNAVAILABLE)
			result = STORE_UNAVAILABLE;
		free(entries[i]);
	}
	free(entries);
	return result;
}

static enum store_result do_swap(struct files *files, struct call *call)
{
	struct value *value = call->values;
	struct call old = { 0 };
	enum store_result result = read_key(files, &old, value->key);
	uint64_t version = result ? STORE_NO_VERSION : old.values->version;
	bool same = !result && call_may_replace(call, old.values->text, old.values->len);
	int fd;

	call_clear(&old);
	if (result == STORE_UNAVAILABLE)
		return call_fail(call, result, "%s", old.message);
	if (version != value->version || (version && !same))
		return version ? STORE_CONFLICT : STORE_MISSING;

	value->version = next_version(version);
	fd = stage(files, call, value);
	if (fd < 0)
		return STORE_UNAVAILABLE;
	result = sync_staged(call, value, fd) ?: install(files, call, value);
	close(fd);
	if (result)
		return result;

	if (version ? fsync(key_folder(files)) : !sync_folders(files))
		return fail(call, STORE_UNKNOWN, "sync the folder of", value->key);
	return STORE_OK;
}

static enum store_result do_fill(struct files *files, struct call *call)
{
	enum store_result result = STORE_OK;
	struct value *staged[BATCH_MAX];
	int fds[BATCH_MAX], count = 0;

	/* All are written before any is synced, so that they share a commit of the journal. */
	for (struct value *value = call->values; value && !result; value = value->next) {
		struct stat st;

		if (!fstatat(key_folder(files), key_name(value->key), &st, AT_SYMLINK_NOFOLLOW))
			continue;
		if (errno != ENOENT) {
			result = fail(call, STORE_UNAVAILABLE, "look for", value->key);
			break;
		}
		value->version = next_version(STORE_NO_VERSION);
		fds[count] = stage(files, call, value);
		if (fds[count] < 0) {
			result = STORE_UNAVAILABLE;
			break;
		}
		sync_file_range(fds[count], 0, 0, SYNC_FILE_RANGE_WRITE);
		staged[count++] = value;
	}
	for (int i = 0; i < count; i++) {
		result = result ?: sync_staged(call, staged[i], fds[i]);
		close(fds[i]);
	}
	for (int i = 0; i < count && !result; i++)
		result = install(files, call, staged[i]);
	if (!result && !sync_folders(files))
		return fail(call, STORE_UNKNOWN, "sync", call->key);
	return result;
}

/* Only the owner can open the file, because whoever can open it can hold the lock. */
static int take_lock(struct files *files, struct call *call)
{
	int fd = openat(files->folders[0], "lock", O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd < 0) {
		fail(call, STORE_UNAVAILABLE, "open", "its lock file");
		return -1;
	}
	while (flock(fd, LOCK_EX | LOCK_NB)) {
		if (errno != EWOULDBLOCK) {
			fail(call, STORE_UNAVAILABLE, "lock", "its lock file");
		} else if (!call_time_left(call)) {
			call_fail(call, STORE_UNAVAILABLE,
				  "timed out: another process has the lock");
		} else {
			poll(NULL, 0, LOCK_POLL_MS);
			continue;
		}
		close(fd);
		return -1;
	}
	return fd;
}

/* Opens the store's folder, and then each one that a slash follows in @key. */
static enum store_result open_folders(struct files *files, struct call *call, const char *key,
				      bool make_store, bool make_folders)
{
	int fd = folder_open(files->path, make_store);

	if (fd < 0)
		return call_fail(call, fd == -ENOENT ? STORE_MISSING : STORE_UNAVAILABLE,
				 "cannot open the folder: %s", file_strerror(fd));
	files->folders[files->depth++] = fd;
	for (const char *at = key, *slash; (slash = strchr(at, '/')); at = slash + 1) {
		const char *name = TEXT("%.*s", (int)(slash - at), at);

		if (make_folders && mkdirat(fd, name, 0755) && errno != EEXIST)
			return fail(call, STORE_UNAVAILABLE, "make the folder of", key);
		fd = openat(fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0)
			return fail(call, errno == ENOENT ? STORE_MISSING : STORE_UNAVAILABLE,
				    "open", key);
		files->folders[files->depth++] = fd;
	}
	return STORE_OK;
}

static enum store_result in_folder(struct files *files, struct call *call,
				   enum store_result (*op)(struct files *files, struct call *call))
{
	const char *key = TEXT("%s%s", call->key, op == do_list || op == do_fill ? "/" : "");
	const struct value *to_write = call->values;
	enum store_result result;
	int lock = -1;

	result = open_folders(files, call, key, op == do_fill, to_write && !to_write->version);
	if (!result && to_write)
		lock = take_lock(files, call);
	if (!result)
		result = !to_write || lock >= 0 ? op(files, call) : STORE_UNAVAILABLE;
	if (result == STORE_MISSING)
		call->missing_ms = files->depth ? modified_ms(key_folder(files)) : 0;
	if (lock >= 0)
		close(lock);
	while (files->depth)
		close(files->folders[--files->depth]);
	return result;
}

static enum store_result file_get(void *state, struct call *call)
{
	return in_folder(state, call, do_get);
}

static enum store_result file_list(void *state, struct call *call)
{
	enum store_result result = in_folder(state, call, do_list);

	return result == STORE_MISSING ? STORE_OK : result;
}

static enum store_result file_swap(void *state, struct call *call)
{
	return in_folder(state, call, do_swap);
}

static enum store_result file_fill(void *state, struct call *call)
{
	return in_folder(state, call, do_fill);
}

const char *file_store_path(const char *url)
{
	const char *path = strchr(url, ':') + 1;

	return strncmp(path, "//", 2) ? path : path + 2;
}

static bool file_open(void *state, const struct store_options *options, struct call *call)
{
	struct files *files = state;

	files->path = file_store_path(options->url);
	if (*files->path != '/')
		return call_refuse(
			call, "a file store needs an absolute path, as in file:/var/lib/snowflake");
	if (options->user || options->password || options->tls_ca || options->tls_cert ||
	    options->tls_key)
		return call_refuse(call, "a file store takes no user, password or TLS");
	return true;
}

const struct backend file_backend = {
	.size = sizeof(struct files),
	.open = file_open,
	.get = file_get,
	.list = file_list,
	.swap = file_swap,
	.fill = file_fill,
};
