// SPDX-License-Identifier: MIT
/* The body of snowflake-httpd's POST /internal/ids. */
#include "httpd/routes/params.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct order_error error = { 0 };
	struct order order;

	if (order_parse(&order, (const char *)data, size, &error)) {
		assert(order.count >= 1 && order.count <= ORDER_COUNT_MAX);
		assert(order.type <= ORDER_UUID4);
		assert(order.type == ORDER_SNOWFLAKE || order.strings);
	} else {
		assert(error.code && *error.message);
	}
	return 0;
}
