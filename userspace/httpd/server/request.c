// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "base/text.h"
#include "request.h"

const char *request_header(struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_id(struct request *request)
{
	const char *given;
	uint8_t made[SNOWFLAKE_UID_SIZE] = {};

	if (request->id[0])
		return request->id;
	given = request_header(request, REQUEST_ID_HEADER);
	if (given && is_name(given, REQUEST_ID_MAX)) {
		snprintf(request->id, sizeof(request->id), "%s", given);
	} else {
		/* Version 4 needs no clock, which may be the very thing that is wrong. */
		snowflake_uuid4(made);
		snowflake_format_uuid(made, request->id);
	}
	return request->id;
}
