/* SPDX-License-Identifier: MIT */
/*
 * Reading and replacing small files. Nothing here prints or exits; errors are negative errnos.
 *
 * Root writes into folders that belong to other users. So file_replace() and folder_open() follow a
 * symbolic link, anywhere in the path, only if nobody but root and the caller could have put it
 * there. Any other link is -EXDEV.
 */
#ifndef COMMON_FILE_H
#define COMMON_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Sets *@text to the contents and a NUL, to be freed, or to NULL. -EFBIG past @max bytes. */
int file_read(const char *path, size_t max, char **text, size_t *length);

/* The first line of a file in /proc or /sys, with no line end. False if it cannot be read. */
bool file_read_line(const char *path, char *line, size_t size);

/*
 * Replaces the file in one step, without syncing it. It keeps its mode, and a new one gets 0644.
 * -EISDIR if something else than a regular file is there.
 */
int file_replace(const char *path, const char *text, size_t length);

/* A descriptor that is open for reading. With @make, missing folders are made with mode 0755. */
int folder_open(const char *path, bool make);

/* Like strerror(-err), with the meanings above. */
const char *file_strerror(int err);

/* Goes on after a short write or a signal. */
int write_all(int fd, const char *text, size_t length);

#endif /* COMMON_FILE_H */
