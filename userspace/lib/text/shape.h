/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKE_SHAPE_H
#define SNOWFLAKE_SHAPE_H

#include "libsnowflake/decode.h"
#include "text.h"

/* Near misses count, so that a refusal can say what a ULID or UUID should look like. */
enum snowflake_kind snowflake_kind_by_shape(struct span span);

#endif /* SNOWFLAKE_SHAPE_H */
