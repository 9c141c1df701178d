// SPDX-License-Identifier: MIT
/* snowflake-httpd: ids over HTTP, for callers that cannot reach the device. */
#include <stdlib.h>
#include <sys/resource.h>

#include "common/advice.h"
#include "common/conf.h"
#include "common/log.h"
#include "httpd/routes/routes.h"
#include "httpd/server/access.h"
#include "httpd/server/device.h"
#include "httpd/server/server.h"

/* Descriptors kept free, so that the device can be opened with every connection in use. */
#define SPARE_FDS 32

static void fit_descriptor_limit(void)
{
	rlim_t needed = options.max_connections + SPARE_FDS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= needed)
		return;
	if (limit.rlim_max < needed) {
		needed = limit.rlim_max;
		options.max_connections = needed > SPARE_FDS ? needed - SPARE_FDS : 1;
		log_line(LOG_WARNING, "the limit on open files leaves room for only %u connections",
			 options.max_connections);
	}
	limit.rlim_cur = needed;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void warn(const struct listener *listener)
{
	struct snowflake_info info;
	struct advice advice[MAX_WARNINGS];
	int err = device_info(&info);
	size_t count = err ? 1 : explain_warnings(&info, advice);

	if (err)
		*advice = explain_open(err, 0);
	for (size_t i = 0; i < count; i++)
		log_line(LOG_WARNING, "%s%s; %s", err ? "answering 503 for now: " : "",
			 advice[i].problem, advice[i].remedy);
	if (!listener->local && !options.tls_cert)
		log_line(LOG_WARNING, "tokens will cross the network unencrypted; see --tls-cert");
}

int main(UNUSED int argc, char **argv)
{
	struct listener listener;

	options_read(argv + 1);
	conf_export_default();
	log_in_background();
	access_init();
	listener_open(&listener);
	fit_descriptor_limit();
	warn(&listener);
	server_run(&listener, route_request);
	return EXIT_SUCCESS;
}
