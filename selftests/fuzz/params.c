// SPDX-License-Identifier: MIT
/* The body of snowflake-httpd's POST /internal/ids. */
#include "httpd/routes/params.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct params_error error = { 0 };
	struct params params;

	if (params_parse(&params, (const char *)data, size, &error)) {
		assert(params.count >= 1 && params.count <= COUNT_MAX);
		assert(params.type <= ID_UUID4);
		assert(params.type == ID_SNOWFLAKE || params.strings);
	} else {
		assert(error.code && *error.message);
	}
	return 0;
}
