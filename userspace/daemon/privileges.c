// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/file.h"
#include "common/log.h"
#include "privileges.h"
#include "setup.h"

#define DEFAULT_USER "snowflake"

/* An image may have no passwd file, so UID and UID:GID work without one. */
static const struct passwd *numeric_user(const char *text)
{
	static struct passwd user = { .pw_dir = "/" };
	const char *colon = strchrnul(text, ':');
	int64_t uid = span_decimal((struct span){ text, colon }, (uid_t)-2);
	int64_t gid = *colon ? span_decimal(span_of(colon + 1), (gid_t)-2) : uid;

	if (uid < 0 || gid < 0)
		return NULL;
	user.pw_uid = uid;
	user.pw_gid = gid;
	return &user;
}

/* NULL to stay the user that we are. */
static const struct passwd *target_user(void)
{
	const struct passwd *user;

	if (geteuid())
		return NULL;
	if (!config.run_as)
		return getpwnam(DEFAULT_USER);
	user = numeric_user(config.run_as) ?: getpwnam(config.run_as);
	if (!user)
		die("run_as: there is no user %s", config.run_as);
	return user;
}

/* Only an empty folder of root's is given away, so that a slip like "file:/var/lib" is harmless. */
static bool is_fresh(DIR *folder)
{
	const struct dirent *entry;
	struct stat status;

	if (fstat(dirfd(folder), &status) || status.st_uid || (status.st_mode & S_ISVTX))
		return false;
	while ((entry = readdir(folder))) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    strcmp(entry->d_name, "lost+found") != 0)
			return false;
	}
	return true;
}

int privileges_make_folder(const char *path)
{
	const struct passwd *user = target_user();
	mode_t mask = umask(022);
	int fd = folder_open(path, true), err = 0;
	DIR *folder;

	umask(mask);
	if (fd < 0)
		return fd;
	folder = fdopendir(fd);
	if (!folder) {
		close(fd);
		return -ENOMEM;
	}
	if (user && user->pw_uid && is_fresh(folder) && fchown(fd, user->pw_uid, user->pw_gid))
		err = -errno;
	closedir(folder);
	return err;
}

static void switch_user(const struct passwd *user)
{
	uid_t uid = user->pw_uid;
	gid_t gid = user->pw_gid;

	/* libpq fails on a home that it cannot search for certificates. */
	if (setenv("HOME", user->pw_dir, 1) ||
	    (user->pw_name ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) ||
	    setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		die("cannot become user %u: %s", uid, strerror(errno));
}

void privileges_drop(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	const struct passwd *user = target_user();

	if (user && user->pw_uid)
		switch_user(user);
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L))
		die("cannot drop capabilities: %s", strerror(errno));
}
