// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "common/options.h"
#include "common/util.h"
#include "options.h"

struct options options;

static const char usage[] =
	"usage: snowflake-httpd [OPTION]...\n"
	"\n"
	"Serves ids over HTTP, from /dev/snowflake or the source in SNOWFLAKE_DEVICE.\n"
	"\n"
	"  --listen ADDR:PORT     where to listen, unless systemd passes a socket\n"
	"                         (default " DEFAULT_LISTEN ")\n"
	"  --token-file FILE      bearer tokens, one a line; needed on any address but\n"
	"                         loopback; read again on SIGHUP\n"
	"  --tls-cert FILE        serve HTTPS with this PEM certificate chain\n"
	"  --tls-key FILE         and this PEM private key\n"
	"  --rate-limit N         ids a second for each token; 0 for no limit\n"
	"                         (default 1000000, which does not narrow loans)\n"
	"  --max-connections N    connections served at once (default 1024)\n"
	"  --timeout SECONDS      close a connection that is idle for this long, or that\n"
	"                         finishes no request in twice as long (default 15)\n"
	"  -h, --help             show this text\n"
	"  --version              show the version\n"
	"\n"
	"  curl -d '{\"count\": 3, \"format\": \"string\"}' " DEFAULT_LISTEN "/internal/ids\n";

static void print_help(void)
{
	fputs(usage, stdout);
}

void options_read(char **args)
{
	const char *rate = NULL, *connections = NULL, *timeout = NULL;
	const struct option_spec specs[] = {
		{ "--listen", .value = &options.listen },
		{ "--token-file", .value = &options.token_file },
		{ "--tls-cert", .value = &options.tls_cert },
		{ "--tls-key", .value = &options.tls_key },
		{ "--rate-limit", .value = &rate },
		{ "--max-connections", .value = &connections },
		{ "--timeout", .value = &timeout },
		{},
	};

	options_parse(args, &(struct syntax){ specs, 0, print_help, .lenient = true });
	options.rate_limit = option_number("--rate-limit", rate ?: "1000000", 0, 1000000000);
	/* A loan is mostly left unspent, so the default would stop a token long before its rate. */
	if (rate && options.rate_limit)
		options.loan_width = max64(options.rate_limit / 1000, 1);
	options.max_connections =
		option_number("--max-connections", connections ?: "1024", 1, 1000000);
	options.timeout = option_number("--timeout", timeout ?: "15", 1, 86400);
	if (!options.tls_cert != !options.tls_key)
		die_usage("--tls-cert and --tls-key go together");
}
