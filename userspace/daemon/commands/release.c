// SPDX-License-Identifier: MIT
/* snowflaked release: ends the grant, and frees the slot. */
#include <poll.h>

#include "commands.h"
#include "common/clock.h"
#include "daemon/privileges.h"
#include "daemon/service/actions.h"

int release_command(const struct arguments *args)
{
	static struct lease lease;
	struct snowflake_info info;
	struct snowflake *device = actions_open(&info);
	enum lease_action action;

	(void)args;
	if (!device || !(info.flags & SNOWFLAKE_INFO_GRANTED)) {
		log_line(LOG_INFO, "there is no grant to release");
		snowflake_close(device);
		return EXIT_SUCCESS;
	}
	privileges_drop();
	actions_start(&lease, &info, (struct slot){ info.dc, info.worker }, true);
	do {
		action = actions_step(&lease, device);
		if (action == LEASE_SLEEP)
			poll(NULL, 0, max64(lease.io.wake_ms - boottime_ms(), 0));
	} while (action != LEASE_DONE && action != LEASE_FAILED);
	snowflake_close(device);

	if (action == LEASE_DONE)
		return EXIT_SUCCESS;
	log_line(LOG_ERR, "the slot was not released, and is free once its window has ended");
	return EXIT_FAILURE;
}
