/* SPDX-License-Identifier: MIT */
/*
 * The lease state machine. It does no I/O and reads no clock: each call of
 * lease_step() takes the outcome of the last action and names the next, so the
 * daemon and the simulation drive the same code.
 *
 * "Rule N" in this folder refers to the list in docs/fleet.md.
 */
#ifndef SNOWFLAKED_LEASE_H
#define SNOWFLAKED_LEASE_H

#include "daemon/store/store.h"
#include "pool.h"

#define LEASE_AUTO	UINT32_MAX
#define LEASE_TEXT_SIZE (STORE_MESSAGE_SIZE + 256)

struct lease;

struct lease_settings {
	struct slot slot; /* the worker may be LEASE_AUTO */
	const char *host;
	int64_t window_ms;
	int64_t max_clock_jump_ms;
	bool switch_when_behind;
	bool shared_store;
	bool release_only; /* give up the module's grant, then LEASE_DONE */
	void (*log)(const struct lease *lease, int priority, const char *text);
};

/* Each names the fields of struct lease_io that it takes, and those that it fills. */
enum lease_action {
	LEASE_INFO, /* fills err, info */
	LEASE_SET, /* takes set; fills err, set */
	LEASE_EXTEND, /* takes extend; fills err */
	LEASE_REVOKE, /* takes revoke; fills err, revoke */
	LEASE_HEADER, /* fills result, header */
	LEASE_LIST, /* takes slot.dc, calls lease_visit() for each record; fills result */
	LEASE_GET, /* takes slot; fills result, record, version */
	LEASE_SWAP, /* takes slot, record, version; fills result, version */
	LEASE_SLEEP, /* takes wake_ms; waking early is harmless */
	LEASE_DONE,
	LEASE_FAILED, /* the cause has been logged */
};

struct lease_io {
	/* Fresh for every step. */
	int64_t now_ms;
	int64_t uptime_ms; /* CLOCK_BOOTTIME, read after now_ms */
	struct {
		uint8_t token[SNOWFLAKE_TOKEN_SIZE];
		uint32_t dice;
	} random;

	int err;
	struct snowflake_info info;
	struct snowflake_set set;
	struct snowflake_extend extend;
	struct snowflake_revoke revoke;

	enum store_result result;
	const char *cause; /* of a result other than STORE_OK */
	struct store_header header;
	struct slot slot;
	struct record record;
	uint64_t version;

	int64_t wake_ms; /* an uptime */
};

enum lease_phase {
	LEASE_SEEKING, /* no token */
	LEASE_CLAIMING, /* a token that the module has not seen */
	LEASE_ADOPTING, /* the module's token, not yet found in the store */
	LEASE_HOLDING,
	LEASE_RELEASING, /* revoked, and the store is still to hear of it */
};

/* One token's life. */
struct lease_term {
	enum lease_phase phase;
	struct slot slot;
	uint8_t token[SNOWFLAKE_TOKEN_SIZE];
	struct record record; /* what the store had at @version */
	uint64_t version;
	uint64_t acked_version;
	int64_t granted_end_ms;
	int64_t revoked_end_ms;
	int64_t written_ms; /* the uptime at which the last acknowledged write began */
	bool stale; /* get the record before the next write */
	bool outstanding; /* a write of ours may have replaced @version, or may yet */
};

struct lease_counters {
	uint64_t renewals; /* acknowledged claims and renewals */
	uint64_t failures;
	int64_t last_success_ms;
};

typedef enum lease_action lease_handler(struct lease *lease);

struct lease {
	struct lease_io io;

	/* The caller may read these. */
	struct lease_settings settings;
	struct lease_counters counters;
	struct slot shown; /* the slot to report; its worker is LEASE_AUTO before the first */
	char problem[LEASE_TEXT_SIZE]; /* why there is no renewal, or empty */
	char refusal[LEASE_TEXT_SIZE]; /* why the last request was not carried out, or empty */
	bool hurried; /* this sleep is only a pause after a lost race */

	lease_handler *next; /* NULL for the LEASE_INFO that begins a cycle */
	struct lease_term term;
	struct pool pool;
	uint64_t generation;
	bool generation_known;
	bool served; /* this process has set or extended a grant */
	bool contested; /* a record with our host name may be another host's */
	bool collided; /* a claim has lost a race since the last that won */
	bool cloned, clone_confirmed;

	/* The clock is trusted up to booted_ms + uptime + max_clock_jump_ms. */
	int64_t booted_ms;
	bool booted_known, jumped, jump_confirmed;

	uint32_t move_worker;
	bool move_wanted, rewind;

	unsigned int failures_in_row, races_in_row;
	/* Uptimes. */
	int64_t asked_ms, next_switch_ms, next_complaint_ms;
};

/* 0 or -ENOMEM. The slot must fit in @worker_bits. */
int lease_init(struct lease *lease, const struct lease_settings *settings,
	       unsigned int worker_bits);
void lease_destroy(struct lease *lease);

enum lease_action lease_step(struct lease *lease);

/* A store_visitor, whose context is the lease. */
void lease_visit(void *context, struct slot slot, const struct record *record, uint64_t version);

/*
 * An admin's requests, made while the machine sleeps. Wake it at once; at its
 * next sleep that is not hurried, the request is carried out or has a refusal.
 */
void lease_confirm_clock(struct lease *lease);
void lease_confirm_clone(struct lease *lease);
void lease_move(struct lease *lease, struct slot target);

#endif /* SNOWFLAKED_LEASE_H */
