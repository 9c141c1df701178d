// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "common/util.h"
#include "connection.h"

/*
 * A body up to this size is read to its end before it is refused. Closing on unread bytes resets
 * the connection, and many clients then report that and not our answer.
 */
#define DISCARD_MAX (1024 * 1024)

struct connection {
	LIST_ENTRY(connection) list;
	int fd;
	/* When it opened, or last finished a request. */
	int64_t progress_ns;
	struct request request;
};

static LIST_HEAD(, connection) connections = LIST_HEAD_INITIALIZER(connections);
/* An epoll set that reports the connections whose client has stopped sending. */
static int hangups = -1;
static bool any_closed;

bool connections_init(void)
{
	hangups = epoll_create1(EPOLL_CLOEXEC);
	return hangups >= 0;
}

static void clear_request(struct connection *connection)
{
	free(connection->request.body);
	free(connection->request.batch.ids);
	connection->request = (struct request){};
	connection->progress_ns = monotonic_ns();
}

void connection_notify(UNUSED void *user, struct MHD_Connection *mhd, void **context,
		       enum MHD_ConnectionNotificationCode event)
{
	struct connection *connection = *context;

	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		int fd =
			MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

		connection = malloc(sizeof(*connection));
		*context = connection;
		if (!connection) {
			shutdown(fd, SHUT_RDWR);
			return;
		}
		*connection = (struct connection){ .fd = fd, .progress_ns = monotonic_ns() };
		LIST_INSERT_HEAD(&connections, connection, list);
		epoll_ctl(hangups, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ EPOLLRDHUP, { .fd = fd } });
	} else if (connection) {
		LIST_REMOVE(connection, list);
		clear_request(connection);
		free(connection);
		any_closed = true;
	}
}

void *connection_begin_request(UNUSED void *user, UNUSED const char *uri,
			       struct MHD_Connection *mhd)
{
	struct connection *connection =
		MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

	if (connection)
		connection->request.connection = mhd;
	return connection;
}

static bool refuse_unread(struct request *request)
{
	const char *header = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
	uint64_t declared = header ? strtoull(header, NULL, 10) : 0;

	if (declared <= BODY_MAX ||
	    (declared <= DISCARD_MAX && !request_header(request, MHD_HTTP_HEADER_EXPECT)))
		return false;
	request->body_size = declared;
	return true;
}

static bool append_body(struct request *request, const char *data, size_t size)
{
	if (request->body_size + size <= BODY_MAX) {
		char *body = realloc(request->body, request->body_size + size);

		if (!body)
			return false;
		memcpy(body + request->body_size, data, size);
		request->body = body;
	}
	request->body_size += size;
	return true;
}

/* Called once for the headers, once for each piece of the body, and then until it replies. */
enum MHD_Result connection_handle(void *handler, UNUSED struct MHD_Connection *mhd,
				  const char *path, const char *method, UNUSED const char *version,
				  const char *data, size_t *size, void **context)
{
	struct connection *connection = *context;
	struct request *request;

	if (!connection)
		return MHD_NO;
	request = &connection->request;

	if (!request->headers_seen) {
		request->headers_seen = true;
		if (!refuse_unread(request))
			return MHD_YES;
	} else if (*size) {
		if (!append_body(request, data, *size))
			return MHD_NO;
		*size = 0;
		return MHD_YES;
	}
	if (!request->received_ns)
		request->received_ns = monotonic_ns();
	return ((request_handler *)handler)(request, method, path);
}

void connection_end_request(UNUSED void *user, UNUSED struct MHD_Connection *mhd, void **context,
			    UNUSED enum MHD_RequestTerminationCode cause)
{
	if (*context)
		clear_request(*context);
}

/*
 * libmicrohttpd's epoll is edge-triggered, and after a short read it waits for the next edge. If
 * the client's last bytes and its close arrived together there is none, and the dead socket would
 * stay until the time-out. Shutting down the read side makes an edge, and still lets a client that
 * has only closed its own side get its answer.
 */
bool connections_reap(void)
{
	struct epoll_event events[256];
	int count = epoll_wait(hangups, events, ARRAY_SIZE(events), 0);
	bool closed = any_closed;

	for (int i = 0; i < count; i++) {
		int fd = events[i].data.fd, unread;

		if (!ioctl(fd, FIONREAD, &unread) && unread)
			continue;
		shutdown(fd, SHUT_RD);
		epoll_ctl(hangups, EPOLL_CTL_DEL, fd, NULL);
	}
	any_closed = false;
	return closed;
}

void connections_cut_slow(int64_t stale_ns)
{
	struct connection *connection;

	LIST_FOREACH(connection, &connections, list) {
		const struct request *request = &connection->request;

		/* The wait for the device has its own limit, and is not the client's doing. */
		if (connection->progress_ns < stale_ns && request->received_ns < stale_ns)
			shutdown(connection->fd, SHUT_RDWR);
	}
}

bool connections_exist(bool busy)
{
	struct connection *connection;

	LIST_FOREACH(connection, &connections, list)
		if (!busy || connection->request.connection)
			return true;
	return false;
}
