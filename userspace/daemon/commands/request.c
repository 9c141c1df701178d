// SPDX-License-Identifier: MIT
/* snowflaked confirm-clock, confirm-clone and move: requests to the running daemon. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "commands.h"
#include "common/snapshot.h"
#include "daemon/privileges.h"
#include "daemon/service/control.h"
#include "daemon/setup.h"

#define ANSWER_TIMEOUT_S 180

static int ask_daemon(struct control_request request)
{
	const struct timeval timeout = { .tv_sec = ANSWER_TIMEOUT_S };
	struct sockaddr_un address;
	char answer[CONTROL_ANSWER_SIZE] = "";
	int folder, fd;

	privileges_drop();
	folder = open(config.runtime_dir, O_PATH | O_CLOEXEC);
	address = control_address(folder);
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)))
		die("cannot reach a running snowflaked at %s/control: %s", config.runtime_dir,
		    strerror(errno));
	if (send(fd, &request, sizeof(request), MSG_NOSIGNAL) < 0 ||
	    recv(fd, answer, sizeof(answer) - 1, 0) <= 0)
		die("snowflaked did not answer; its log says what it did");
	close(fd);
	close(folder);
	if (answer[0] != '0')
		die("%s", answer + 1);
	puts(answer + 1);
	return EXIT_SUCCESS;
}

int confirm_clock_command(void)
{
	return ask_daemon((struct control_request){ .kind = CONTROL_CONFIRM_CLOCK });
}

int confirm_clone_command(void)
{
	return ask_daemon((struct control_request){ .kind = CONTROL_CONFIRM_CLONE });
}

int move_command(void)
{
	struct snapshot module;
	int err = snapshot_take(&module);
	struct store_header layout = header_from_info(&module.info);

	if (err)
		die("cannot open %s: %s", snowflake_device_path(), snowflake_strerror(err));
	return ask_daemon((struct control_request){
		.kind = config.worker == CONFIG_UNSET ? CONTROL_MOVE_IF_AUTO : CONTROL_MOVE,
		.target = setup_slot(&layout) });
}
