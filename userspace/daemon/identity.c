// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "common/log.h"
#include "identity.h"

static void draw(char id[STORE_ID_SIZE])
{
	uint64_t bits[2];

	if (getrandom(bits, sizeof(bits), 0) != sizeof(bits))
		die("cannot get random bytes: %s", strerror(errno));
	snprintf(id, STORE_ID_SIZE, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
}

struct store_identity identity_make(const char *id)
{
	struct store_identity identity = { .stage = STAGE_WHOLE };

	if (id)
		snprintf(identity.id, sizeof(identity.id), "%s", id);
	else
		draw(identity.id);
	draw(identity.place);
	return identity;
}

enum store_result identity_read(struct store *of, bool create, struct store_identity *identity)
{
	enum store_result result = store_identity(of, identity);
	static bool warned;

	if (result == STORE_MISSING && create) {
		const struct store_identity first = identity_make(NULL);

		result = store_swap_identity(of, NULL, &first);
		if (result && result != STORE_CONFLICT && !warned)
			log_line(
				LOG_WARNING,
				"store %s has no id, and cannot get one: %s; 'snowflaked init' adds it",
				store_name(of), store_message(of));
		warned |= result != STORE_OK;
		result = store_identity(of, identity);
	}
	return result == STORE_MISSING ? STORE_OK : result;
}
