/* SPDX-License-Identifier: MIT */
/*
 * What a store keeps: one header, one memo, and one record for each slot.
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
 * A turn that an admin's delay made, and that was granted to nobody, ends in RECORD_DELAYED.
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

bool record_is_delay(const char *host);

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
