// SPDX-License-Identifier: MIT
/* A store's URL, which store_open() checks without any I/O. */
#include "../../userspace/daemon/store/store.h"
#include "fuzz.h"

static void check_line(const char *text)
{
	assert(*text);
	for (; *text; text++)
		assert((unsigned char)*text >= ' ');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *url = fuzz_string(data, size), message[STORE_MESSAGE_SIZE];
	struct store_options options = { .url = url, .timeout_ms = 30000 };
	struct store *store = store_open(&options, message);

	check_line(store ? store_name(store) : message);
	if (store && !store_directory(store)) {
		const char *login = strstr(store_name(store), "://") + 3;

		assert(!strchr(login, '@') || login[strcspn(login, ":@")] == '@');
	}
	store_close(store);
	free(url);
	return 0;
}
