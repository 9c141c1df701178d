/* SPDX-License-Identifier: MIT */
/*
 * What an admin's command does to a record. These functions are pure: the
 * commands only read, apply and swap, and the simulation runs the same code.
 */
#ifndef SNOWFLAKED_CHANGE_H
#define SNOWFLAKED_CHANGE_H

#include "daemon/record/record.h"

#define CHANGE_NO_FLOOR (-1)
/* A floor further ahead than this is most likely from an id of another layout. */
#define CHANGE_FAR_MS	    86400000LL
#define CHANGE_DEFAULT_NAME "another generator"
#define CHANGE_TEXT_SIZE    512

enum change_result {
	CHANGE_REFUSED,
	CHANGE_WATCH, /* refused, unless the record stays as it is for change_watch_ms() */
	CHANGE_NONE,
	CHANGE_MADE,
};

struct change {
	struct store_header header;
	enum store_stage stage;
	int64_t now_ms; /* the admin's clock */
	int64_t floor_ms; /* from --floor or --after-id, or CHANGE_NO_FLOOR */
	const char *name; /* from --for, or NULL */
	bool issued; /* ids may exist up to the floor, as with --after-id */
	bool force;
	bool names_a_free_slot; /* set by change_survey() */
	bool watched; /* the record has stayed as it is for that long */
	char why[CHANGE_TEXT_SIZE]; /* the cause of a refusal, and the safe next step */
};

/* A change may refuse, and then leaves the record alone. */
typedef enum change_result change_fn(struct change *change, struct record *record);

change_fn change_reserve, change_unreserve, change_delay, change_undelay;

/* Every change goes through this, which refuses a closed slot. */
enum change_result change_apply(struct change *change, change_fn *apply, struct record *record);

/* The time below which only --force takes the record's delays back, or 0. */
int64_t change_issued_until(const struct record *record);

int64_t change_watch_ms(const struct record *record);

/* Call it for every record that the command names, before changing any. */
void change_survey(struct change *change, const struct record *record);

/* False, with the cause in @why, for a floor that needs --force. */
bool change_check_floor(struct change *change);

/* Sets the header's floor, and gives the record with which each slot starts. */
void change_init(struct change *change, struct record *record);

#endif /* SNOWFLAKED_CHANGE_H */
