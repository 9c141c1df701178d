/* SPDX-License-Identifier: MIT */
/*
 * The socket on which the daemon takes an admin's requests. Only the daemon can
 * change the grant while it runs, so confirm-clock, confirm-clone and move ask it to.
 *
 * One packet goes each way. A request is a struct control_request; the answer is
 * '0' or '1', the exit status, and then a line for the admin.
 */
#ifndef SNOWFLAKED_CONTROL_H
#define SNOWFLAKED_CONTROL_H

#include <sys/un.h>

#include "daemon/lease/lease.h"

#define CONTROL_ANSWER_SIZE (LEASE_TEXT_SIZE + 128)

enum control_kind {
	CONTROL_CONFIRM_CLOCK = 1,
	CONTROL_CONFIRM_CLONE = 2,
	CONTROL_MOVE = 3,
	CONTROL_MOVE_IF_AUTO = 4, /* the client's configuration names no worker */
};

struct control_request {
	uint32_t kind;
	struct slot target;
};

struct control {
	int listener, client;
	bool asked; /* the client awaits an answer */
};

/* A name for the socket in the runtime folder, which is open as @folder. */
struct sockaddr_un control_address(int folder);

void control_listen(struct control *control);
void control_accept(struct control *control);
/* True if a request has gone to the machine. */
bool control_receive(struct control *control, struct lease *lease);
void control_answer(struct control *control, const struct lease *lease,
		    const struct snowflake_info *info);

#endif /* SNOWFLAKED_CONTROL_H */
