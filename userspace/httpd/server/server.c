// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "access.h"
#include "base/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/signals.h"
#include "connection.h"
#include "device.h"
#include "log_limit.h"
#include "reply.h"
#include "server.h"

#define TICK_NS (500 * NS_PER_MS)

/* At a stop, how long an idle connection gets for a request that may already be on its way. */
#define GRACE_NS (500 * NS_PER_MS)

/* Holds a request's headers. Browsers send every cookie of the host name, whatever the port. */
#define CONNECTION_MEMORY (32 * 1024)

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

static struct MHD_Daemon *mhd;
/* When the stop began, or 0. */
static int64_t stop_ns;
/* libmicrohttpd's first complaint, which explains a failure to start. */
static char complaint[256];

/* Only start-up errors are kept. Later ones are about clients that hang up or send no HTTP. */
static __printf(2, 0) void note_complaint(UNUSED void *data, const char *format, va_list args)
{
	if (mhd || complaint[0])
		return;
	vsnprintf(complaint, sizeof(complaint), format, args);
	complaint[strcspn(complaint, "\n")] = '\0';
}

static char *read_pem(const char *what, const char *path)
{
	size_t size;
	char *text;
	int err = file_read(path, OPTION_FILE_MAX, &text, &size);

	if (err)
		die("cannot read the TLS %s %s: %s", what, path, file_strerror(err));
	return text;
}

static void start_daemon(int fd, request_handler *handler, char *cert, char *key)
{
	unsigned int flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG;
	struct MHD_OptionItem settings[] = {
		{ MHD_OPTION_LISTEN_SOCKET, fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, options.max_connections, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, options.timeout, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)connection_notify, NULL },
		{ MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)connection_begin_request, NULL },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)connection_end_request, NULL },
		{ MHD_OPTION_END, 0, NULL },
	};
	struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, cert },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, key },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
		{ MHD_OPTION_END, 0, NULL },
	};

	if (options.tls_cert)
		flags |= MHD_USE_TLS;
	else
		tls[0].option = MHD_OPTION_END;
	mhd = MHD_start_daemon(flags, 0, NULL, NULL, connection_handle, handler,
			       MHD_OPTION_EXTERNAL_LOGGER, note_complaint, NULL, MHD_OPTION_ARRAY,
			       settings, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
	if (!mhd && options.tls_cert)
		die("cannot serve TLS with %s and %s: %s", options.tls_cert, options.tls_key,
		    complaint);
	if (!mhd)
		die("cannot start: %s", complaint);
}

/* Accepts the connections in the kernel's queue: their clients may have sent a request already. */
static void accept_backlog(const struct listener *listener)
{
	for (unsigned int i = 0; i < options.max_connections; i++) {
		struct sockaddr_storage peer;
		socklen_t size = sizeof(peer);
		int fd = accept4(listener->fd, (struct sockaddr *)&peer, &size,
				 SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return;
		MHD_add_connection(mhd, fd, (struct sockaddr *)&peer, size);
	}
}

static void begin_stop(const struct listener *listener)
{
	stop_ns = monotonic_ns();
	replies.closing = true;
	MHD_quiesce_daemon(mhd);
	if (!listener->inherited)
		accept_backlog(listener);
	close(listener->fd);
	log_line(LOG_INFO, "stopping after the requests in flight");
}

static void take_signals(int signal_fd, const struct listener *listener)
{
	struct signalfd_siginfo caught;

	while (read(signal_fd, &caught, sizeof(caught)) == sizeof(caught)) {
		if (caught.ssi_signo == SIGHUP)
			access_reload();
		else if (!stop_ns)
			begin_stop(listener);
	}
}

static bool has_stopped(void)
{
	/* After the grace, only a connection with a request in flight holds up the stop. */
	return stop_ns && !connections_exist(monotonic_ns() - stop_ns >= GRACE_NS);
}

static int poll_timeout_ms(void)
{
	MHD_UNSIGNED_LONG_LONG ms;

	if (MHD_get_timeout(mhd, &ms) == MHD_YES && ms < TICK_NS / NS_PER_MS)
		return ms;
	return TICK_NS / NS_PER_MS;
}

static void serve(int signal_fd, const struct listener *listener)
{
	int64_t timeout_ns = options.timeout * NS_PER_SEC, next_tick_ns = 0;
	int epoll_fd = MHD_get_daemon_info(mhd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	bool freed = false;

	while (!has_stopped()) {
		struct pollfd fds[] = {
			{ .fd = signal_fd, .events = POLLIN },
			{ .fd = device_wait_fd(), .events = POLLIN },
			{ .fd = epoll_fd, .events = POLLIN },
		};
		int64_t now;

		/* At its limit, libmicrohttpd accepts again only in the run after a close. */
		poll(fds, ARRAY_SIZE(fds), freed ? 0 : poll_timeout_ms());
		if (fds[0].revents)
			take_signals(signal_fd, listener);

		now = monotonic_ns();
		device_serve(now - timeout_ns);
		if (now >= next_tick_ns) {
			next_tick_ns = now + TICK_NS;
			connections_cut_slow(now - 2 * timeout_ns);
			device_close_idle();
			log_limit_report();
		}
		MHD_run(mhd);
		freed = connections_reap();
	}
}

void server_run(const struct listener *listener, request_handler *handler)
{
	int signal_fd = catch_signals();
	char *cert, *key;

	if (signal_fd < 0 || !connections_init())
		die("cannot start: %s", strerror(errno));
	cert = options.tls_cert ? read_pem("certificate", options.tls_cert) : NULL;
	key = options.tls_key ? read_pem("key", options.tls_key) : NULL;
	start_daemon(listener->fd, handler, cert, key);
	log_line(LOG_INFO, "listening on %s", listener->url);
	serve(signal_fd, listener);
	MHD_stop_daemon(mhd);
	log_limit_report();
	free(key);
	free(cert);
}
