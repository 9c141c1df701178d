// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"
#include "common/log.h"
#include "listener.h"

/* sd_listen_fds(3) */
#define FIRST_PASSED_FD 3

/* Without a limit, the kernel would hold megabytes for each client that does not read. */
#define UNSENT_MAX (32 * 1024)

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un path;
};

static bool is_local(const union address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	switch (address->any.sa_family) {
	case AF_INET:
		return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
	case AF_INET6:
		return IN6_IS_ADDR_LOOPBACK(v6) ||
		       (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
	default:
		return address->any.sa_family == AF_UNIX;
	}
}

static void describe(struct listener *listener, const union address *address)
{
	bool v6 = address->any.sa_family == AF_INET6;
	char host[96] = "?", port[8] = "?";

	listener->local = is_local(address);
	if (address->any.sa_family == AF_UNIX) {
		snprintf(listener->url, sizeof(listener->url), "unix:%.108s",
			 address->path.sun_path);
		return;
	}
	getnameinfo(&address->any, sizeof(*address), host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(listener->url, sizeof(listener->url), "%s://%s%s%s:%s/",
		 options.tls_cert ? "https" : "http", v6 ? "[" : "", host, v6 ? "]" : "", port);
}

static void parse_address(const char *text, union address *address, socklen_t *size)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM };
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : "";
	int length = colon ? colon - text : 0;
	int bracket = length > 2 && text[0] == '[' && text[length - 1] == ']';
	const char *host = TEXT("%.*s", length - 2 * bracket, text + bracket);
	struct addrinfo *found;
	int err;

	if (!*host || (!bracket && strchr(host, ':')) || span_decimal(span_of(port), 65535) < 0)
		die("--listen takes ADDR:PORT, like 127.0.0.1:7669 or [::1]:7669, not '%s'", text);
	err = getaddrinfo(host, port, &hints, &found);
	if (err)
		die("cannot resolve '%s': %s", host, gai_strerror(err));
	*size = found->ai_addrlen;
	memcpy(address, found->ai_addr, *size);
	freeaddrinfo(found);
}

static void check_exposure(struct listener *listener, const union address *address)
{
	describe(listener, address);
	if (!listener->local && !options.token_file)
		die("%s is not on loopback, so it needs --token-file", listener->url);
}

/* [::] means every address: IPv4 too, whatever bindv6only says, and IPv4 alone without IPv6. */
static int open_socket(union address *address, socklen_t *size)
{
	const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
	int fd = socket(address->any.sa_family, type, 0);

	if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr))
		return fd;
	if (fd >= 0)
		return setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int)) ? -1 :
											     fd;
	if (errno != EAFNOSUPPORT)
		return fd;
	address->v4 =
		(struct sockaddr_in){ .sin_family = AF_INET, .sin_port = address->v6.sin6_port };
	*size = sizeof(address->v4);
	return socket(AF_INET, type, 0);
}

static void create(struct listener *listener)
{
	const char *text = options.listen ? options.listen : DEFAULT_LISTEN;
	union address address = {};
	const int on = 1;
	socklen_t size;
	int fd;

	parse_address(text, &address, &size);
	check_exposure(listener, &address);

	fd = open_socket(&address, &size);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, &address.any, size) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, &address.any, &size))
		die("cannot listen on %s: %s", text, strerror(errno));
	listener->fd = fd;
	describe(listener, &address);
}

static void inherit(struct listener *listener, long passed)
{
	union address address = {};
	int listening = 0;
	socklen_t size = sizeof(address), flag_size = sizeof(listening);

	if (passed != 1)
		die("systemd passed %ld sockets; the socket unit must have one ListenStream=",
		    passed);
	listener->fd = FIRST_PASSED_FD;
	listener->inherited = true;
	if (getsockopt(listener->fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &flag_size) ||
	    !listening || getsockname(listener->fd, &address.any, &size) ||
	    fcntl(listener->fd, F_SETFL, O_NONBLOCK))
		die("systemd passed no listening socket; use ListenStream= and Accept=no");
	if (options.listen)
		log_line(LOG_WARNING, "--listen is ignored, because systemd passed a socket");
	check_exposure(listener, &address);
}

static long env_number(const char *name)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : 0;
}

void listener_open(struct listener *listener)
{
	long passed = env_number("LISTEN_PID") == getpid() ? env_number("LISTEN_FDS") : 0;

	*listener = (struct listener){ .fd = -1 };
	if (passed)
		inherit(listener, passed);
	else
		create(listener);
	/* Accepted sockets inherit it. A Unix socket refuses it, and has a small buffer anyway. */
	setsockopt(listener->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ UNSENT_MAX }, sizeof(int));
}
