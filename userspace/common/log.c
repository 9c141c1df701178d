// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file.h"
#include "log.h"
#include "signals.h"

/* Every byte may be escaped, and take four. */
#define QUOTE_MAX ((sizeof(struct quoted) - sizeof("'...'")) / 4)

void (*log_before_line)(void);
_Atomic int threads_in_libraries;

/* The pipe to the writing thread, which is also the queue. */
static int queue[2] = { -1, -1 };
static pthread_t writer;
static bool writer_has_journal;
static atomic_ulong dropped;
/* Why standard output first failed. */
static int output_errno;

static bool goes_to_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat file;

	return stream && !fstat(STDERR_FILENO, &file) &&
	       !strcmp(stream, TEXT("%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino));
}

/* A line fits in PIPE_BUF, so a pipe takes all of it or none. */
static bool put_line(int priority, const char *text)
{
	bool queued = queue[1] >= 0;
	char line[PIPE_BUF];
	int length;

	if (queued ? writer_has_journal : goes_to_journal())
		length = snprintf(line, sizeof(line), "<%d>%.4000s\n", priority, text);
	else
		length = snprintf(line, sizeof(line), "%.64s: %.4000s\n",
				  program_invocation_short_name, text);
	for (int i = 0; i < length - 1; i++)
		if ((unsigned char)line[i] < ' ' || line[i] == 0x7f)
			line[i] = '?';
	return !write_all(queued ? queue[1] : STDERR_FILENO, line, length) || !queued;
}

static void report_dropped(void)
{
	unsigned long count = atomic_exchange(&dropped, 0);

	if (count && !put_line(LOG_WARNING,
			       TEXT("%lu lines were dropped while the log was not read", count)))
		dropped += count;
}

static void try_flush(void)
{
	if ((fflush(stdout) || ferror(stdout)) && !output_errno)
		output_errno = errno ?: EIO;
}

void log_line(int priority, const char *format, ...)
{
	char text[PIPE_BUF];

	FORMAT_INTO(text, format);
	/* Keeps the order when both streams go to one place. */
	if (queue[1] < 0)
		try_flush();
	if (log_before_line)
		log_before_line();
	report_dropped();
	if (!put_line(priority, text))
		dropped++;
}

char *must_format(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return must(length < 0 ? NULL : text);
}

static void *copy_queue(void *unused)
{
	static char lines[65536];
	ssize_t got;

	while ((got = read(queue[0], lines, sizeof(lines))) > 0) {
		write_all(STDERR_FILENO, lines, got);
		report_dropped();
	}
	return unused;
}

static void drain_queue(void)
{
	/* Ends the pipe but keeps the descriptor taken, since other threads may still log. */
	dup2(queue[0], queue[1]);
	thread_wait_briefly(writer);
}

void log_in_background(void)
{
	int err;

	writer_has_journal = goes_to_journal();
	if (pipe2(queue, O_CLOEXEC) || fcntl(queue[1], F_SETFL, O_NONBLOCK))
		die("cannot make a pipe for the log: %s", strerror(errno));
	err = thread_start(&writer, copy_queue, NULL);
	if (err) {
		queue[1] = -1;
		die("cannot start a thread for the log: %s", strerror(err));
	}
	atexit(drain_queue);
}

void leave(int status)
{
	if (!threads_in_libraries)
		exit(status);
	fflush(stdout);
	if (queue[1] >= 0)
		drain_queue();
	_exit(status);
}

void flush_output(void)
{
	try_flush();
	if (output_errno)
		die("cannot write the output: %s", strerror(output_errno));
}

void finish(int status)
{
	flush_output();
	/* NFS reports a full disk only on close. */
	if (close(STDOUT_FILENO) && errno != EBADF)
		die("cannot write the output: %s", strerror(errno));
	leave(status);
}

char *quote(const char *text, size_t length, struct quoted *buf)
{
	char *at = buf->text;

	*at++ = '\'';
	for (size_t i = 0; i < length && i < QUOTE_MAX; i++) {
		unsigned char c = (unsigned char)text[i];

		if (c >= ' ' && c <= '~')
			*at++ = (char)c;
		else
			at += sprintf(at, "\\x%02x", c);
	}
	sprintf(at, "%s'", length > QUOTE_MAX ? "..." : "");
	return buf->text;
}
