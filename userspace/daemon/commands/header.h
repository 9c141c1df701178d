/* SPDX-License-Identifier: MIT */
/* Making a header: what init and repair --header share. These functions die on failure. */
#ifndef SNOWFLAKED_HEADER_H
#define SNOWFLAKED_HEADER_H

#include "admin.h"

/* The records that a store has, counted against a layout. */
struct census {
	struct store_header layout;
	unsigned int inside, outside; /* of the layout's slots */
	unsigned int used; /* damaged ones too */
	unsigned int awaited, closed; /* the second includes the first */
	bool has_last_worker, has_last_dc;
};

struct census header_census(struct store *of, const struct store_header *layout);

/* From --layout, the module or SNOWFLAKE_LAYOUT. False if it is only the default. */
bool header_choose_layout(struct store_header *header);

/* Only warns if it cannot. */
void header_write_memo(const struct store_header *header);

/* snowflaked repair --header. */
int header_repair(void);

#endif /* SNOWFLAKED_HEADER_H */
