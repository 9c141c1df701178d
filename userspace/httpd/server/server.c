// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "access.h"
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

struct server {
	const struct listener *listener;
	request_handler *handler;
	struct MHD_Daemon *daemon;
	char *tls_cert, *tls_key;
	int signal_fd;
	int64_t next_tick_ns;
	/* When the stop began, or 0. */
	int64_t stop_ns;
	/* libmicrohttpd's first complaint, which explains a failure to start. */
	char complaint[256];
};

/* Only start-up errors are kept. Later ones are about clients that hang up or send no HTTP. */
static __printf(2, 0) void note_complaint(void *data, const char *format, va_list args)
{
	struct server *server = data;

	if (server->daemon || server->complaint[0])
		return;
	vsnprintf(server->complaint, sizeof(server->complaint), format, args);
	server->complaint[strcspn(server->complaint, "\n")] = '\0';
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

static void start_daemon(struct server *server)
{
	unsigned int flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG;
	struct MHD_OptionItem settings[] = {
		{ MHD_OPTION_LISTEN_SOCKET, server->listener->fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, options.max_connections, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, options.timeout, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL },
		{ MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)connection_notify, NULL },
		{ MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)connection_begin_request, NULL },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)connection_end_request, NULL },
		{ MHD_OPTION_END, 0, NULL },
	};
	struct MHD_OptionItem tls[] = {
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, server->tls_cert },
		{ MHD_OPTION_HTTPS_MEM_KEY, 0, server->tls_key },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
		{ MHD_OPTION_END, 0, NULL },
	};

	if (options.tls_cert)
		flags |= MHD_USE_TLS;
	else
		tls[0].option = MHD_OPTION_END;
	server->daemon =
		MHD_start_daemon(flags, 0, NULL, NULL, connection_handle, server->handler,
				 MHD_OPTION_EXTERNAL_LOGGER, note_complaint, server,
				 MHD_OPTION_ARRAY, settings, MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
	if (!server->daemon && options.tls_cert)
		die("cannot serve TLS with %s and %s: %s", options.tls_cert, options.tls_key,
		    server->complaint);
	if (!server->daemon)
		die("cannot start: %s", server->complaint);
}

static bool catch_signals(struct server *server)
{
	sigset_t set;

	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	server->signal_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return server->signal_fd >= 0;
}

/* Accepts the connections in the kernel's queue: their clients may have sent a request already. */
static void accept_backlog(struct server *server)
{
	for (unsigned int i = 0; i < options.max_connections; i++) {
		struct sockaddr_storage peer;
		socklen_t size = sizeof(peer);
		int fd = accept4(server->listener->fd, (struct sockaddr *)&peer, &size,
				 SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0)
			return;
		MHD_add_connection(server->daemon, fd, (struct sockaddr *)&peer, size);
	}
}

static void begin_stop(struct server *server)
{
	server->stop_ns = monotonic_ns();
	replies_end_keep_alive();
	MHD_quiesce_daemon(server->daemon);
	if (!server->listener->inherited)
		accept_backlog(server);
	close(server->listener->fd);
	log_line(LOG_INFO, "stopping after the requests in flight");
}

static void take_signals(struct server *server)
{
	struct signalfd_siginfo caught;

	while (read(server->signal_fd, &caught, sizeof(caught)) == sizeof(caught)) {
		if (caught.ssi_signo == SIGHUP)
			access_reload();
		else if (!server->stop_ns)
			begin_stop(server);
	}
}

static bool has_stopped(const struct server *server)
{
	if (!server->stop_ns || connections_busy())
		return false;
	return !connections_exist() || monotonic_ns() - server->stop_ns >= GRACE_NS;
}

static int poll_timeout_ms(const struct server *server)
{
	MHD_UNSIGNED_LONG_LONG ms;

	if (MHD_get_timeout(server->daemon, &ms) == MHD_YES && ms < TICK_NS / NS_PER_MS)
		return ms;
	return TICK_NS / NS_PER_MS;
}

static void serve(struct server *server)
{
	int64_t timeout_ns = options.timeout * NS_PER_SEC;
	int epoll_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	bool freed = false;

	while (!has_stopped(server)) {
		struct pollfd fds[] = {
			{ .fd = server->signal_fd, .events = POLLIN },
			{ .fd = device_wait_fd(), .events = POLLIN },
			{ .fd = epoll_fd, .events = POLLIN },
		};
		int64_t now;

		/* At its limit, libmicrohttpd accepts again only in the run after a close. */
		poll(fds, ARRAY_SIZE(fds), freed ? 0 : poll_timeout_ms(server));
		if (fds[0].revents)
			take_signals(server);

		now = monotonic_ns();
		device_serve(now - timeout_ns);
		if (now >= server->next_tick_ns) {
			server->next_tick_ns = now + TICK_NS;
			connections_cut_slow(now - 2 * timeout_ns);
			device_close_idle();
			log_limit_report();
		}
		MHD_run(server->daemon);
		freed = connections_reap();
	}
}

void server_run(const struct listener *listener, request_handler *handler)
{
	struct server server = { .listener = listener, .handler = handler };

	if (!catch_signals(&server) || !connections_init())
		die("cannot start: %s", strerror(errno));
	if (options.tls_cert) {
		server.tls_cert = read_pem("certificate", options.tls_cert);
		server.tls_key = read_pem("key", options.tls_key);
	}
	start_daemon(&server);
	log_line(LOG_INFO, "listening on %s", listener->url);
	serve(&server);
	MHD_stop_daemon(server.daemon);
	log_limit_report();
	free(server.tls_key);
	free(server.tls_cert);
}
