// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/log.h"
#include "control.h"
#include "daemon/setup.h"

struct sockaddr_un control_address(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (snprintf(address.sun_path, sizeof(address.sun_path), "%s/control",
		     config.runtime_dir) >= (int)sizeof(address.sun_path))
		die("runtime_dir is too long for the path of a socket");
	return address;
}

static void hang_up(struct control *control)
{
	if (control->client >= 0)
		close(control->client);
	control->client = -1;
	control->asked = false;
}

void control_listen(struct control *control)
{
	struct sockaddr_un address = control_address();
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	mode_t mask = umask(077);

	/* We have the device, so a socket at this path is a dead daemon's. */
	unlink(address.sun_path);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 4)) {
		log_line(
			LOG_WARNING,
			"cannot listen on %s, so confirm-clock, confirm-clone and move will not work: %s",
			address.sun_path, strerror(errno));
		if (fd >= 0)
			close(fd);
		fd = -1;
	}
	umask(mask);
	*control = (struct control){ .listener = fd, .client = -1 };
}

void control_accept(struct control *control)
{
	/* A client that has said nothing must not keep the next one out. */
	hang_up(control);
	control->client = accept4(control->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

bool control_receive(struct control *control, struct lease *lease)
{
	struct control_request request;

	if (recv(control->client, &request, sizeof(request), MSG_TRUNC) != sizeof(request))
		request.kind = 0;
	switch (request.kind) {
	case CONTROL_CONFIRM_CLOCK:
		lease_confirm_clock(lease);
		break;
	case CONTROL_CONFIRM_CLONE:
		lease_confirm_clone(lease);
		break;
	case CONTROL_MOVE:
		lease_move(lease, request.target);
		break;
	default:
		hang_up(control);
		return false;
	}
	control->asked = true;
	return true;
}

void control_answer(struct control *control, const struct lease *lease,
		    const struct snowflake_info *info)
{
	int64_t behind_ms = info->resume_ms - info->now_ms;
	char text[CONTROL_ANSWER_SIZE];

	if (lease->refusal[0])
		snprintf(text, sizeof(text), "1%s", lease->refusal);
	else if (lease->problem[0])
		snprintf(text, sizeof(text), "1accepted, but there is no lease yet: %s",
			 lease->problem);
	else if (behind_ms > config.window)
		snprintf(
			text, sizeof(text),
			"1dc %u worker %u cannot issue before %s; configure another worker and run 'snowflaked move'",
			info->dc, info->worker, TIME_TEXT(info->resume_ms));
	else
		snprintf(text, sizeof(text), "0dc %u worker %u issues ids from %s until %s",
			 info->dc, info->worker, TIME_TEXT(max64(info->now_ms, info->resume_ms)),
			 TIME_TEXT(info->not_after_ms));
	send(control->client, text, strlen(text), MSG_NOSIGNAL);
	hang_up(control);
}
