// SPDX-License-Identifier: MIT
/* snowflaked run: opens the device, drops privileges, and starts the service. */
#include <signal.h>
#include <unistd.h>

#include "commands.h"
#include "common/file.h"
#include "daemon/privileges.h"
#include "daemon/service/actions.h"
#include "daemon/service/loop.h"
#include "daemon/service/publish.h"
#include "daemon/setup.h"

int run_command(void)
{
	static struct lease lease;
	struct snowflake_info info;
	struct snowflake *device = actions_open(&info);
	struct store_header layout;
	bool ok;
	int err;

	/* A closed log or store connection must not end the renewals. */
	signal(SIGPIPE, SIG_IGN);
	if (!device)
		die("there is no %s: is the module loaded?", snowflake_device_path());
	err = privileges_make_folder(config.runtime_dir);
	publish_open();
	privileges_drop();
	/* Before the first warning, which a log that nobody reads would block. */
	log_in_background();
	if (err)
		log_line(LOG_WARNING, "cannot set up %s: %s", config.runtime_dir,
			 file_strerror(err));
	if (!geteuid() && !config.run_as)
		log_line(LOG_WARNING,
			 "there is no user snowflake; staying root, with no capability");

	layout = header_from_info(&info);
	actions_start(&lease, &info, setup_slot(&layout), false);
	ok = loop_run(&lease, device);
	if (ok && args.release)
		ok = actions_release(device);
	else if (ok)
		log_line(LOG_INFO,
			 "stopping; a grant stays in force until its end or 'snowflaked release'");
	/* A thread that is stuck on a frozen disk would keep the next daemon from opening it. */
	snowflake_close(device);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
