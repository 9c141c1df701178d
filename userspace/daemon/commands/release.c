// SPDX-License-Identifier: MIT
/* snowflaked release: ends the grant, and frees the slot. */
#include <errno.h>

#include "commands.h"
#include "common/snapshot.h"
#include "daemon/privileges.h"
#include "daemon/service/actions.h"

int release_command(void)
{
	struct snapshot module;
	/* Look first, because opening a shm: source for writing would create it. */
	bool absent = snapshot_take(&module) == -ENOENT;
	struct snowflake *device = absent ? NULL : actions_open(&module.info);
	bool released;

	if (!device) {
		log_line(LOG_INFO, "there is no grant to release");
		return EXIT_SUCCESS;
	}
	privileges_drop();
	released = actions_release(device);
	snowflake_close(device);
	return released ? EXIT_SUCCESS : EXIT_FAILURE;
}
