/* SPDX-License-Identifier: MIT */
/* What the bits of a 64-bit id mean. An id does not reveal its own layout. */
#ifndef LIBSNOWFLAKE_LAYOUT_H
#define LIBSNOWFLAKE_LAYOUT_H

#include <libsnowflake/api.h>
#include <libsnowflake/cause.h>

LIBSNOWFLAKE_BEGIN

struct snowflake_info;

#define SNOWFLAKE_MAX_FIELDS 8

enum snowflake_role {
	/* Always zero: the sign, or bits above a short layout. */
	SNOWFLAKE_ROLE_UNUSED = 0,
	SNOWFLAKE_ROLE_TIME = 1,
	/* Names the generator: dc, worker, shard, machine. */
	SNOWFLAKE_ROLE_SLOT = 2,
	SNOWFLAKE_ROLE_SEQUENCE = 3,
	SNOWFLAKE_ROLE_RANDOM = 4,
	/* A UUID's version and variant. */
	SNOWFLAKE_ROLE_FORMAT = 5,
	/* Another view of bits that other fields cover: "node", dc and worker as one number. */
	SNOWFLAKE_ROLE_FOLDED = 6,
};

/* @bits bits, of which the lowest is bit @shift. @name matches [a-z][a-z0-9_]*. */
struct snowflake_field {
	char name[16];
	uint8_t shift;
	uint8_t bits;
	uint8_t role;
	uint8_t reserved;
};

/*
 * A plain value: copy it freely, but fill it only with the functions below.
 * @fields run from high to low. One is "timestamp", in units of @tick_ms since
 * @epoch_ms: the first, unless the layout's text put it elsewhere, as "seata"
 * does. snowflake_parse_layout() takes @name back.
 */
struct snowflake_layout {
	char name[208];
	int64_t epoch_ms;
	uint32_t tick_ms;
	uint32_t field_count;
	struct snowflake_field fields[SNOWFLAKE_MAX_FIELDS];
	uint64_t reserved[4];
};

/* The built-in layouts' names from index 0, which is "twitter", then NULL. */
const char *snowflake_layout_name(size_t index);

/*
 * A built-in name in either case, or WIDTHS@EPOCH, from the high bits down:
 *	41,5,5,12@1288834974657			time, dc, worker, sequence
 *	41,10,12@2020-01-01			time, node, sequence
 *	time:39x10ms,sequence:8,host:16@0	any names, and a tick
 *	host:10,time:41,sequence:12@0		the time in any place
 * A leading width of 1, or field "sign" or "unused", is dropped.
 * EPOCH is what snowflake_parse_time() accepts. -EINVAL.
 */
int snowflake_parse_layout(const char *text, struct snowflake_layout *layout,
			   struct snowflake_cause *cause);

/* The module's layout. Uses only the epoch and the four widths. -EINVAL. */
int snowflake_layout_from_info(const struct snowflake_info *info, struct snowflake_layout *layout);

/*
 * $SNOWFLAKE_LAYOUT and 2; else the source's layout and 1; else "twitter" and 0.
 * -EINVAL, with "twitter", for a bad $SNOWFLAKE_LAYOUT.
 */
int snowflake_default_layout(struct snowflake_layout *layout);

/* When @id was made. -EOVERFLOW if it has bits that the layout lacks. */
int snowflake_id_time(const struct snowflake_layout *layout, uint64_t id, int64_t *unix_ms,
		      struct snowflake_cause *cause);

/*
 * The lowest id of @from_ms and the highest of @to_ms, cut to what the time
 * field can hold. -EINVAL if the range runs backwards or the time is not the
 * first field, -ERANGE if no id fits.
 */
int snowflake_bounds(const struct snowflake_layout *layout, int64_t from_ms, int64_t to_ms,
		     uint64_t *low, uint64_t *high, struct snowflake_cause *cause);

LIBSNOWFLAKE_END

#endif /* LIBSNOWFLAKE_LAYOUT_H */
