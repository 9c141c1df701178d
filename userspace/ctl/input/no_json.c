// SPDX-License-Identifier: MIT
/* In place of json.c, in a build without Jansson. */
#include <errno.h>

#include "common/util.h"
#include "json.h"

int read_json(UNUSED struct lines *lines, struct snowflake_cause *cause)
{
	return refuse(cause, ENOTSUP, "JSON input was left out of this build; it needs Jansson");
}
