/* SPDX-License-Identifier: MIT */
/* Messages on standard error, and ending the program. */
#ifndef COMMON_LOG_H
#define COMMON_LOG_H

#include <stdlib.h>
#include <syslog.h>

#include "util.h"

/*
 * Writes "PROGRAM: text", or the text with its priority if standard error is systemd's journal.
 * Control characters become '?', so that no argument can forge a line. Any thread may call it.
 */
void log_line(int priority, const char *format, ...) __printf(2, 3);

/* If set, called before each line: a program can clear its progress display. */
extern void (*log_before_line)(void);

/*
 * For a service. From now on a thread writes the lines, and log_line() never waits: while standard
 * error is stuck, lines past 64 KiB are dropped, and their number is logged later. exit() gives the
 * thread a second to finish. Drop capabilities first, because each thread has its own.
 */
void log_in_background(void);

/*
 * Threads that may be inside a library. While there is one, leave() runs no exit handler but the
 * log's, because OpenSSL's would free what the thread is using.
 */
extern _Atomic int threads_in_libraries;

_Noreturn void leave(int status);

/* Logs at LOG_ERR, and exits with status 1. */
#define die(...) (log_line(LOG_ERR, __VA_ARGS__), leave(EXIT_FAILURE))

/* For the result of an allocation. Dies if it failed. */
static inline void *must(void *memory)
{
	if (!memory)
		die("out of memory");
	return memory;
}

/* Like sprintf(), into memory that the caller frees. */
char *must_format(const char *format, ...) __printf(1, 2);

/* Dies if anything written to standard output so far was lost. */
void flush_output(void);

/* Exits with @status, or dies if output was lost. */
_Noreturn void finish(int status);

/* Users' text in quotes, cut to 64 bytes, and in plain ASCII. It lasts as SCRATCH does. */
#define QUOTED(text, length) quote(text, length, &(struct quoted){ "" })

struct quoted {
	char text[264];
};

char *quote(const char *text, size_t length, struct quoted *buf);

#endif /* COMMON_LOG_H */
