/* SPDX-License-Identifier: MIT */
/*
 * What a store keeps: one header, one identity, one memo, and one record for each slot.
 *
 * Times are Unix milliseconds from 0 to RECORD_TIME_MAX. A store keeps every
 * field as it is given; all meaning is in the lease code.
 */
#ifndef SNOWFLAKED_RECORD_H
#define SNOWFLAKED_RECORD_H

#include <stdbool.h>
#include <stdint.h>

#include "common/util.h"

/* Exact in a double, so that any JSON tool can read a record. */
#define RECORD_TIME_MAX	 ((1LL << 53) - 1)
#define RECORD_HOST_SIZE 128
#define RECORD_HISTORY	 16
#define RECORD_DELAYED	 " (delayed)"
#define RECORD_ISSUED	 " (issued)"
/* dc_bits + worker_bits at most, because init makes a record for every slot. */
#define RECORD_SLOT_BITS 16

struct slot {
	uint32_t dc;
	uint32_t worker;
};

/* Written by init, and never changed. */
struct store_header {
	int64_t epoch_ms;
	int64_t floor_ms; /* no window starts before it */
	uint8_t time_bits;
	uint8_t dc_bits;
	uint8_t worker_bits;
	uint8_t seq_bits;
};

/* 32 hex digits and a NUL. */
#define STORE_ID_SIZE 33

/* All zero for a store that a released snowflaked made, until its first use. */
struct store_identity {
	char id[STORE_ID_SIZE]; /* a migration hands it on */
	char place[STORE_ID_SIZE]; /* of this store alone */
	enum store_stage {
		STAGE_WHOLE,
		STAGE_ARRIVING, /* a migration has yet to open some of its slots */
		STAGE_LEAVING, /* for good */
	} stage;
	char successor[STORE_ID_SIZE]; /* if it is leaving, the place to which its slots go */
};

/* What repair needs to know when a header or a record is lost. */
struct store_memo {
	struct store_header header;
	int64_t window_ms; /* the longest that any daemon has used */
};

enum record_state {
	RECORD_UNUSED, /* as init left it: the whole record is zero */
	RECORD_HELD,
	RECORD_RELEASED,
	RECORD_RESERVED, /* for a generator that is not ours; the host is its name */
};

/*
 * One host's turn on a slot: ids with a timestamp in [start_ms, end_ms) are its own.
 * The host of a delay, which was granted to nobody, ends in RECORD_DELAYED, or in
 * RECORD_ISSUED if the admin said that ids of that time exist.
 */
struct tenure {
	char host[RECORD_HOST_SIZE]; /* printable ASCII, quotes and spaces included */
	int64_t start_ms;
	int64_t end_ms;
};

struct record {
	enum record_state state;
	uint8_t token[SNOWFLAKE_TOKEN_SIZE];
	struct tenure tenure; /* the current one, or the last if released */
	int64_t renew_ms; /* a duration: how often the holder writes */
	int64_t booted_ms; /* the holder's wall clock less its uptime; may be negative */
	unsigned int history_len;
	struct tenure history[RECORD_HISTORY]; /* earlier tenures, newest first */
};

/* The first millisecond that the slot's next tenure may have. */
int64_t record_next_start(const struct record *record, const struct store_header *header);

/* Moves the current tenure to the history, and begins an empty one at its end. */
void record_begin(struct record *record, const struct store_header *header, enum record_state state,
		  const char *host);

/* Frees the slot from @end_ms on. */
void record_release(struct record *record, int64_t end_ms);

/* Of either kind. */
bool record_is_delay(const char *host);
bool record_is_issued(const char *host);

bool record_equal(const struct record *a, const struct record *b);

/*
 * A closed slot is in another store. It is reserved from the end of time on, so that no
 * release of snowflaked, and none of its commands, can make it issue an id. The record
 * keeps what it held, and record_reopen() gives that back.
 */
void record_close(struct record *record, const char *whereabouts);
void record_reopen(struct record *record);
bool record_is_closed(const struct record *record);

/* The whereabouts of a slot that has yet to come from the old store, and of one that has left. */
#define RECORD_AWAITED "the store that this one replaces"
#define RECORD_MOVED   "the store at "

bool record_is_awaited(const struct record *record);
bool record_has_moved(const struct record *record);

/* Held with no token: repair made it, and no host has claimed it since. */
bool record_is_repaired(const struct record *record);

/* The newest tenure that is neither empty nor a delay, or NULL. */
const struct tenure *record_last_used(const struct record *record);

/* A time that some clock had reached when the record was written, or 0. */
int64_t record_passed_ms(const struct record *record, int64_t window_ms);

/* The tenure that covers @ms, or NULL. A reservation has no end until it is given back. */
const struct tenure *record_tenure_at(const struct record *record, int64_t ms);

/* The module's layout, with no floor. */
struct store_header header_from_info(const struct snowflake_info *info);

bool header_same_layout(const struct store_header *a, const struct store_header *b);

#define HEADER_TEXT_SIZE 48

/* "41,5,5,12@1288834974657", as --layout takes it. Returns @buf. */
char *header_format(const struct store_header *header, char buf[HEADER_TEXT_SIZE]);
#define LAYOUT_TEXT(header) header_format(header, SCRATCH)

#endif /* SNOWFLAKED_RECORD_H */
