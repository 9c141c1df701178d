/* SPDX-License-Identifier: MIT */
/*
 * The one interface to the file, PostgreSQL, etcd and ZooKeeper stores.
 *
 * Every slot of the layout has a record from init on, so an absent record is
 * always damage and never an unused slot. No call deletes a record.
 *
 * A call makes one attempt (on each endpoint, where that is safe), connects
 * again if it has to, and returns within the time-out. The caller retries and
 * backs off. Reads are linearizable. Nothing here prints or exits, unless
 * memory runs out. One thread uses a store at a time; processes may share it.
 */
#ifndef SNOWFLAKED_STORE_H
#define SNOWFLAKED_STORE_H

#include "daemon/record/record.h"

#define STORE_MESSAGE_SIZE 512

/* A record's version is above this and grows with each write, by any amount. */
#define STORE_NO_VERSION 0

enum store_result {
	STORE_OK, /* for a write: durable */
	STORE_CONFLICT, /* not written: another version, or init found a header */
	STORE_UNKNOWN, /* a write that may have happened, or may yet */
	STORE_UNAVAILABLE, /* a failed read, or a write that is certain never to happen */
	STORE_MISSING, /* no header, or no record for the slot */
	STORE_CORRUPT, /* undecodable, of a newer format, or another slot's record */
};

/* Any string but @url may be NULL. They are not copied, and a call that hangs keeps using them. */
struct store_options {
	const char *url;
	const char *user;
	const char *password;
	const char *tls_ca; /* paths of PEM files */
	const char *tls_cert;
	const char *tls_key;
	unsigned int timeout_ms;
};

struct store;

/*
 * Checks the URL and the options, and does no I/O and starts no thread: the
 * caller drops its privileges next. NULL, with the cause in @message, for a bad
 * URL, an option that the store cannot honour, or a store left out of the build.
 */
struct store *store_open(const struct store_options *options, char message[STORE_MESSAGE_SIZE]);

/* Accepts NULL. If a call still hangs after the time-out, the memory is left to it. */
void store_close(struct store *store);

/* The URL without its password. */
const char *store_name(const struct store *store);

/* The folder of a file store; NULL for a store that hosts can share. */
const char *store_directory(const struct store *store);

/* Why the last call was not STORE_OK: one line, with no password and no store name. */
const char *store_message(const struct store *store);

/*
 * STORE_CONFLICT, changing nothing, if there is a header. Otherwise gives each
 * slot that has no record an unused one, and then creates the header. It never
 * overwrites, so it is safe to interrupt, to repeat and to race. The time-out
 * applies to each step.
 */
enum store_result store_init(struct store *store, const struct store_header *header);

/* The first half of store_init(), with @record for an unused one. Only for a store with no header. */
enum store_result store_fill(struct store *store, const struct store_header *header,
			     const struct record *record);

enum store_result store_header(struct store *store, struct store_header *header);

/* Writes a header in place of one that is missing or corrupt; STORE_CONFLICT if it is sound. */
enum store_result store_repair_header(struct store *store, const struct store_header *header);

/* @identity is all zero unless the result is STORE_OK. */
enum store_result store_identity(struct store *store, struct store_identity *identity);

/* Writes @identity if the store has @old, or with NULL, if its identity is missing or corrupt. */
enum store_result store_swap_identity(struct store *store, const struct store_identity *old,
				      const struct store_identity *identity);

enum store_result store_memo(struct store *store, struct store_memo *memo);

/* Makes sure that the memo has @memo's header, and a window at least as long. */
enum store_result store_raise_memo(struct store *store, const struct store_memo *memo);

enum store_result store_get(struct store *store, struct slot slot, struct record *record,
			    uint64_t *version);

/* What is left of a record. */
struct store_remains {
	struct record record; /* from codec_salvage_record() */
	int64_t written_ms; /* when it or its folder last changed, if the store says; else 0 */
};

/* Call it right after a store_get() that gave STORE_MISSING or STORE_CORRUPT. */
struct store_remains store_remains(const struct store *store);

/* @record is NULL for one that is corrupt. */
typedef void store_visitor(void *context, struct slot slot, const struct record *record,
			   uint64_t version);

/*
 * Visits each record of @dc once, in any order; they need not be one snapshot.
 * Absent and corrupt records do not fail the call: the caller knows the layout.
 */
enum store_result store_list(struct store *store, uint32_t dc, store_visitor *visit, void *context);

/*
 * Replaces the record if its version is *@version and it holds @old, in one write, and
 * then sets *@version to the new one. The version alone would not do: a store that is
 * restored from a backup gives out versions again. Writing the same value again is still
 * a write. A store may report an absent record as STORE_CONFLICT or as STORE_MISSING.
 *
 * For a repair, @old is NULL, and STORE_NO_VERSION creates the record if it is absent.
 */
enum store_result store_swap(struct store *store, struct slot slot, const struct record *old,
			     const struct record *record, uint64_t *version);

#endif /* SNOWFLAKED_STORE_H */
