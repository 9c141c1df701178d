/* SPDX-License-Identifier: MIT */
/*
 * The lease state machine. It does no I/O and reads no clock: each call of
 * lease_step() takes the outcome of the last action and names the next, so the
 * daemon and the simulation drive the same code. cycle.h has a map of its files;
 * change.h, repair.h and handover.h have what an admin's commands do to a record.
 *
 * "Rule N" in this folder refers to the list in docs/protocol.md.
 */
#ifndef SNOWFLAKED_LEASE_H
#define SNOWFLAKED_LEASE_H

#include "common/note.h"
#include "daemon/store/store.h"
#include "pool.h"

#define LEASE_AUTO	UINT32_MAX
#define LEASE_TEXT_SIZE (STORE_MESSAGE_SIZE + 256)

struct lease;

struct lease_settings {
	struct slot slot; /* the worker may be LEASE_AUTO */
	const char *host;
	char store_id[STORE_ID_SIZE]; /* the only store to use; if empty, the first to grant */
	int64_t window_ms;
	int64_t max_clock_jump_ms;
	bool switch_when_behind;
	bool shared_store;
	bool release_only; /* give up the module's grant, then LEASE_DONE */
	void (*log)(const struct lease *lease, int priority, const char *text);
};

/*
 * Each names the fields of struct lease_io that it takes, and those that it fills. The
 * module's come first.
 */
enum lease_action {
	LEASE_INFO, /* fills err, info */
	LEASE_SET, /* takes set; fills err, set */
	LEASE_EXTEND, /* takes extend; fills err */
	LEASE_REVOKE, /* takes revoke; fills err, revoke */
	LEASE_HEADER, /* fills result, header, identity */
	LEASE_LIST, /* takes slot.dc, calls lease_visit() for each record; fills result */
	LEASE_GET, /* takes slot; fills result, record, version */
	LEASE_SWAP, /* takes slot, replaced, version, record; fills result, version */
	LEASE_MEMO, /* takes header, to raise the memo to our window; fills result */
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
	struct store_identity identity;
	struct slot slot;
	struct record record, replaced;
	uint64_t version;

	int64_t wake_ms; /* an uptime */
};

enum lease_phase {
	LEASE_SEEKING, /* we have no slot */
	LEASE_CLAIMING, /* we have drawn a token, which the module has not been given yet */
	LEASE_ADOPTING, /* the module has an earlier daemon's grant, which the store must confirm */
	LEASE_HOLDING,
	LEASE_RELEASING, /* the grant is revoked, and the store has not been told yet */
};

/* One claim of a slot, from drawing its token to giving the slot up. */
struct lease_term {
	enum lease_phase phase;
	struct slot slot;
	uint8_t token[SNOWFLAKE_TOKEN_SIZE];
	struct record record; /* what the store had at @version */
	uint64_t version;
	uint64_t acked_version;
	int64_t granted_start_ms, granted_end_ms; /* the module's window */
	int64_t revoked_end_ms;
	int64_t written_ms; /* the uptime at which the last acknowledged write began */
	/* The last time, on both clocks, at which nobody else could have been taking the slot. */
	struct {
		int64_t uptime_ms, now_ms; /* now_ms is 0 if there is no such time */
	} sure;
	bool stale; /* get the record before the next write */
	bool outstanding; /* a write of ours may have replaced @version, or may yet */
};

/* What the next cycle is for. */
enum lease_errand {
	ERRAND_TAKE_STOCK, /* forget the term, and start from what the module has */
	ERRAND_LEASE,
	ERRAND_RACE, /* the same, after a sleep that is only a pause after a lost race */
	ERRAND_CHORES, /* the last cycle renewed */
};

/*
 * The wall clock less the uptime changes only when the clock is stepped. A
 * step is a jump if it takes that over max_clock_jump_ms past @booted_ms.
 */
struct lease_clock {
	enum {
		JUMP_UNKNOWN, /* there has been no grant to measure from */
		JUMP_NONE,
		JUMP_SEEN, /* no renewal until the clock is corrected or confirmed */
		JUMP_CONFIRMED, /* the next cycle trusts the clock */
	} state;
	int64_t booted_ms;
	int64_t last_offset_ms; /* the wall clock less the uptime, in the last cycle */
	int64_t correction_until_ms; /* up to this uptime, one step forward is no jump */
};

/* Only with a file store, which is cloned along with its VM. */
enum lease_clone {
	CLONE_NONE,
	CLONE_SEEN, /* no claim until an admin confirms */
	CLONE_CONFIRMED,
};

struct lease_move {
	enum {
		MOVE_NONE,
		MOVE_WANTED, /* looking at the new slot, and renewing the old */
		MOVE_CLAIMING, /* the term is the new slot's, and the grant still the old one's */
		MOVE_LEAVING, /* the module has the new grant; the old slot is not released yet */
	} state;
	uint32_t worker;
	uint32_t set_flags; /* for the next grant */
	struct lease_term left; /* from MOVE_CLAIMING on, the old slot's */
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
	const char *remedy; /* for that */
	char refusal[LEASE_TEXT_SIZE]; /* why the last request was not carried out, or empty */

	enum lease_action asked;
	lease_handler *next; /* NULL for the LEASE_INFO that begins a cycle */
	enum lease_errand errand;
	uint64_t generation;
	struct lease_term term;
	struct pool pool;
	struct lease_clock clock;
	enum lease_clone clone;
	struct lease_move move;
	bool contested; /* a record with our host name may be another host's */

	unsigned int failures_in_row, races_in_row;
	int64_t asked_now_ms; /* when the last action was asked for */
	/* Uptimes. */
	int64_t asked_ms, next_switch_ms, next_complaint_ms, next_memo_ms, next_survey_ms;
};

/* Remedies that the commands give too. */
#define REMEDY_MISSING_STORE \
	"if it is new, run 'snowflaked init', and else 'snowflaked repair --header'"
#define REMEDY_WRONG_STORE \
	"correct the store's URL; to move to another store, use 'snowflaked migrate'"
#define REMEDY_NO_ID   REMEDY_WRONG_STORE "; if it is the right one, run 'snowflaked repair --header'"
#define REMEDY_MOVED   "set store to the new URL, and restart snowflaked"
#define REMEDY_AWAITED "run 'snowflaked migrate --watch' on the old store"

/* 0 or -ENOMEM. The slot must fit in @worker_bits. */
int lease_init(struct lease *lease, const struct lease_settings *settings,
	       unsigned int worker_bits);
void lease_destroy(struct lease *lease);

/* Do not call it again after LEASE_DONE or LEASE_FAILED. */
enum lease_action lease_step(struct lease *lease);

/* A store_visitor, whose context is the lease. */
void lease_visit(void *context, struct slot slot, const struct record *record, uint64_t version);

/* What the daemon is waiting for; empty if nothing. */
struct note lease_explain(const struct lease *lease, const struct snowflake_info *info);

/*
 * An admin's requests, made while the machine sleeps. Wake it at once. At its first
 * sleep in which it is not busy, the request has been carried out or has a refusal.
 */
bool lease_is_busy(const struct lease *lease);
void lease_confirm_clock(struct lease *lease);
void lease_confirm_clone(struct lease *lease);
void lease_move(struct lease *lease, struct slot target);

#endif /* SNOWFLAKED_LEASE_H */
