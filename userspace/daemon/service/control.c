// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/log.h"
#include "control.h"
#include "daemon/setup.h"

struct sockaddr_un control_address(int folder)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	/* There is no bindat(), and the folder's own path may be too long for an address. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/control", folder);
	return address;
}

static void hang_up(struct control *control)
{
	if (control->client >= 0)
		close(control->client);
	control->client = -1;
	control->asked = false;
}

static int listen_in(int folder)
{
	struct sockaddr_un address = control_address(folder);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), err = 0;
	mode_t mask = umask(077);

	/* We have the device, so a socket of this name is a dead daemon's. */
	unlinkat(folder, "control", 0);
	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 4))
		err = -errno;
	if (fd >= 0 && err)
		close(fd);
	umask(mask);
	close(folder);
	return err ?: fd;
}

void control_listen(struct control *control)
{
	int folder = folder_open(config.runtime_dir, false);
	int fd = folder < 0 ? folder : listen_in(folder);

	if (fd < 0)
		log_line(
			LOG_WARNING,
			"cannot listen on %s/control, so confirm-clock, confirm-clone and move will not work: %s",
			config.runtime_dir, file_strerror(fd));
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
	case CONTROL_MOVE_IF_AUTO:
		if (request.kind == CONTROL_MOVE || lease->settings.slot.worker == LEASE_AUTO)
			lease_move(lease, request.target);
		else
			snprintf(
				lease->refusal, sizeof(lease->refusal),
				"the daemon has a fixed worker; set worker to the new number, or to auto");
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
			 TEXT("%s; %s", lease->problem, lease->remedy));
	else if (info->state == SNOWFLAKE_STATE_CLOCK_BEHIND && behind_ms > config.window)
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
