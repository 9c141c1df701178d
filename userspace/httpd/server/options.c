// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "log.h"
#include "options.h"

static const char usage[] =
	"usage: snowflake-httpd [OPTION]...\n"
	"\n"
	"Serves ids from /dev/snowflake over HTTP.\n"
	"\n"
	"  --listen ADDR:PORT     where to listen, unless systemd passes a socket\n"
	"                         (default " DEFAULT_LISTEN ")\n"
	"  --token-file FILE      bearer tokens, one a line; needed on any address but\n"
	"                         loopback; read again on SIGHUP\n"
	"  --tls-cert FILE        serve HTTPS with this PEM certificate chain\n"
	"  --tls-key FILE         and this PEM private key\n"
	"  --rate-limit N         ids a second for each token; 0 for no limit\n"
	"                         (default 1000000)\n"
	"  --max-connections N    connections served at once (default 1024)\n"
	"  --timeout SECONDS      close a connection that is idle for this long, or that\n"
	"                         finishes no request in twice as long (default 15)\n"
	"  -h, --help             show this text\n"
	"  --version              show the version\n"
	"\n"
	"  curl -d '{\"count\": 3, \"format\": \"string\"}' " DEFAULT_LISTEN "/internal/ids\n";

static const struct option long_options[] = {
	{ "listen", required_argument, NULL, 'l' },
	{ "token-file", required_argument, NULL, 't' },
	{ "tls-cert", required_argument, NULL, 'c' },
	{ "tls-key", required_argument, NULL, 'k' },
	{ "rate-limit", required_argument, NULL, 'r' },
	{ "max-connections", required_argument, NULL, 'm' },
	{ "timeout", required_argument, NULL, 'T' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static unsigned int parse_number(const char *name, const char *text, unsigned int min,
				 unsigned int max)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value < min || value > max) {
		log_line("--%s must be a whole number from %u to %u, not '%s'", name, min, max,
			 text);
		exit(EXIT_USAGE);
	}
	return value;
}

static void take_option(struct options *options, int option, const char *word)
{
	switch (option) {
	case 'l':
		options->listen = optarg;
		break;
	case 't':
		options->token_file = optarg;
		break;
	case 'c':
		options->tls_cert = optarg;
		break;
	case 'k':
		options->tls_key = optarg;
		break;
	case 'r':
		options->rate_limit = parse_number("rate-limit", optarg, 0, 1000000000);
		break;
	case 'm':
		options->max_connections = parse_number("max-connections", optarg, 1, 1000000);
		break;
	case 'T':
		options->timeout = parse_number("timeout", optarg, 1, 86400);
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		puts("snowflake-httpd " SNOWFLAKE_VERSION);
		exit(EXIT_SUCCESS);
	case ':':
		log_line("%s needs a value; see --help", word);
		exit(EXIT_USAGE);
	default:
		log_line("unknown option '%s'; see --help", word);
		exit(EXIT_USAGE);
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	*options =
		(struct options){ .rate_limit = 1000000, .max_connections = 1024, .timeout = 15 };

	for (;;) {
		const char *word = argv[optind];
		int option = getopt_long(argc, argv, "+:h", long_options, NULL);

		if (option == -1)
			break;
		take_option(options, option, word);
	}
	if (optind < argc) {
		log_line("unexpected argument '%s'; see --help", argv[optind]);
		exit(EXIT_USAGE);
	}
	if (!options->tls_cert != !options->tls_key) {
		log_line("--tls-cert and --tls-key go together");
		exit(EXIT_USAGE);
	}
}
