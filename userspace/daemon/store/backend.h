/* SPDX-License-Identifier: MIT */
/*
 * What each kind of store provides: text under keys, with versions. The keys
 * are "header" and "slots/DC/WORKER". store.c builds store.h on this.
 */
#ifndef SNOWFLAKED_STORE_BACKEND_H
#define SNOWFLAKED_STORE_BACKEND_H

#include "daemon/store/store.h"
#include "daemon/record/codec.h"

#define KEY_SIZE 32
/* Values for one fill(); etcd allows 128 operations, nested ones included. */
#define BATCH_MAX 64

struct value {
	struct value *next;
	char key[KEY_SIZE];
	uint64_t version;
	const char *damage; /* set by a backend that cannot trust its own framing */
	size_t len;
	char text[]; /* with a NUL after it */
};

/* One request and its answer. It may outlive the caller's patience, so it owns its data. */
struct call {
	int64_t deadline_ms;
	char key[KEY_SIZE];
	struct value *values; /* to write, or as read */
	char message[STORE_MESSAGE_SIZE];
};

typedef enum store_result backend_op(void *state, struct call *call);

struct backend {
	/* No I/O, and keeps none of @options. NULL after call_fail(). */
	void *(*open)(const struct store_options *options, struct call *call);
	void (*close)(void *state);
	/* Only the file store has it. */
	const char *(*directory)(const void *state);

	/* Adds the value of call->key, or is STORE_MISSING. */
	backend_op *get;
	/* Adds the values in the folder call->key, if there are any. */
	backend_op *list;
	/* Writes the one value if its version is current, and updates the version. */
	backend_op *swap;
	/* Creates those of the values, all in the folder call->key, that are absent. */
	backend_op *fill;
};

extern const struct backend file_backend, postgresql_backend, etcd_backend, zookeeper_backend;

/* Sets the message, and returns @result. */
enum store_result call_fail(struct call *call, enum store_result result, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/*
 * After one of several servers has failed: adds the message to @causes, which
 * starts empty, and makes that the message. A dead server must not hide what a
 * live one said.
 */
void call_gather(struct call *call, char causes[STORE_MESSAGE_SIZE]);

/* Puts a copy at the head of call->values. NULL after call_fail(). */
struct value *call_add(struct call *call, const char *key, const char *text, size_t len,
		       uint64_t version);

/* Frees call->values. */
void call_clear(struct call *call);

/* Milliseconds to the deadline, or 0. */
int call_time_left(const struct call *call);

/* The deadline for one of several servers, which leaves time for the @untried others. */
int64_t call_share(const struct call *call, size_t untried);

/* Copies @text, which may be NULL. False if memory runs out. */
bool copy_option(char **field, const char *text);

int64_t monotonic_ms(void);

/*
 * For stores that choose versions themselves. A plain count would repeat after
 * a value is lost, and the holder of the lost one would match its successor.
 */
uint64_t next_version(uint64_t version);

#endif /* SNOWFLAKED_STORE_BACKEND_H */
