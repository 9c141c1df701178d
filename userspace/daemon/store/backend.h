/* SPDX-License-Identifier: MIT */
/*
 * What each kind of store provides: text under keys, with versions. The keys
 * are names such as "header", and "slots/DC/WORKER". store.c builds store.h on this.
 */
#ifndef SNOWFLAKED_STORE_BACKEND_H
#define SNOWFLAKED_STORE_BACKEND_H

#include "base/clock.h"
#include "common/log.h"
#include "daemon/record/codec.h"
#include "daemon/store/store.h"

#define KEY_SIZE 32
/* Values for one fill(); etcd allows 128 operations, nested ones included. */
#define BATCH_MAX 64

struct value {
	struct value *next;
	char key[KEY_SIZE];
	uint64_t version;
	int64_t written_ms; /* when it was written, by the clock of the store; 0 if unknown */
	const char *damage; /* set by a backend that cannot trust its own framing */
	size_t len;
	char text[]; /* with a NUL after it */
};

/* One request and its answer. It owns its data, since it may go on after a time-out. */
struct call {
	int64_t deadline_ms;
	char key[KEY_SIZE];
	struct value *values; /* to write, or as read */
	char replaced[CODEC_SIZE]; /* for swap: the text that must be there, or "" for any */
	int64_t missing_ms; /* if get finds no key: when its folder last changed; 0 if unknown */
	char message[STORE_MESSAGE_SIZE];
};

typedef enum store_result backend_op(void *state, struct call *call);

struct backend {
	/* Of the state, which starts as zeros. */
	size_t size;
	/* No I/O. @options last as long as the state. False after call_fail(). */
	bool (*open)(void *state, const struct store_options *options, struct call *call);
	/* It follows an open that failed, too. May be NULL. */
	void (*close)(void *state);

	/* Adds the value of call->key, if there is one. */
	backend_op *get;
	/* Adds the values in the folder call->key, if there are any. */
	backend_op *list;
	/* Writes the one value if its version and call->replaced are current, and updates the version. */
	backend_op *swap;
	/* Creates those of the values, all in the folder call->key, that are absent. */
	backend_op *fill;
};

extern const struct backend file_backend, postgresql_backend, etcd_backend, zookeeper_backend;

/* The path in the URL of a file store. */
const char *file_store_path(const char *url);

/* Sets the message, and returns @result. */
enum store_result call_fail(struct call *call, enum store_result result, const char *format, ...)
	__printf(3, 4);

/* call_fail() with STORE_UNAVAILABLE, for a function that returns false on failure. */
#define call_refuse(call, ...) (call_fail(call, STORE_UNAVAILABLE, __VA_ARGS__), false)

/*
 * After one of several servers has failed: adds the message to @causes, which
 * starts empty, and makes that the message. The last server's error is
 * often not the one that matters.
 */
void call_gather(struct call *call, char causes[STORE_MESSAGE_SIZE]);

/* Puts a copy at the head of call->values. */
struct value *call_add(struct call *call, const char *key, const char *text, size_t len,
		       uint64_t version);

/* Whether a swap may replace @current, as far as its text goes. */
bool call_may_replace(const struct call *call, const char *current, size_t len);

/* Frees call->values. */
void call_clear(struct call *call);

/* Milliseconds to the deadline, or 0. */
int call_time_left(const struct call *call);

/* The deadline for one of several servers, which leaves time for the @untried others. */
int64_t call_share(const struct call *call, size_t untried);

/*
 * For stores that choose versions themselves. A plain count would start again
 * when a lost record is repaired, and a write meant for the old record could
 * then match the new one.
 */
uint64_t next_version(uint64_t version);

#endif /* SNOWFLAKED_STORE_BACKEND_H */
