/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef HTTPD_OPTIONS_H
#define HTTPD_OPTIONS_H

#define DEFAULT_LISTEN "127.0.0.1:7669"

/* The largest file that an option may name. */
#define OPTION_FILE_MAX (1024 * 1024)

/* A string is NULL if its option was not given. */
struct options {
	const char *listen;
	const char *token_file;
	const char *tls_cert;
	const char *tls_key;
	unsigned int rate_limit;
	/* The widest that a token's loans may be together; 0 for no limit. */
	unsigned int loan_width;
	unsigned int max_connections;
	unsigned int timeout;
};

extern struct options options;

/* Exits after --help, --version or a mistake. */
void options_read(char **args);

#endif
