// SPDX-License-Identifier: MIT
/* The bodies of snowflake-httpd's POST /internal/ids and /internal/loans. */
#include "httpd/routes/params.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct params_error error = { 0 };
	struct loan_request wish;
	struct params params;

	if (params_parse(&params, (const char *)data, size, &error)) {
		assert(params.count >= 1 && params.count <= COUNT_MAX);
		assert(params.type <= ID_UUID4);
		assert(params.type == ID_SNOWFLAKE || params.strings);
	} else {
		assert(error.code && *error.message);
	}
	if (params_parse_loan(&wish, (const char *)data, size, &error)) {
		assert(wish.width >= 1 && wish.width <= LOAN_MAX_WIDTH);
		assert(wish.length_ms >= 1 && wish.length_ms <= LOAN_MAX_LENGTH_MS);
		assert(wish.start_ms >= 0 && wish.start_ms < wish.now_ms + wish.length_ms);
	}
	return 0;
}
