/* SPDX-License-Identifier: MIT */
/* Bearer tokens: the file that lists them, and the header that presents one. */
#ifndef HTTPD_TOKENS_H
#define HTTPD_TOKENS_H

#include <stddef.h>
#include <stdint.h>

#define TOKEN_MAX  256
#define TOKENS_MAX 1024

struct token {
	/* Padded with zeros, so that comparing takes the same time at any length. */
	uint64_t words[TOKEN_MAX / sizeof(uint64_t)];
	/* When the ids taken so far will have been paid for at the allowed rate. */
	int64_t paid_ns;
	unsigned int line;
};

struct tokens {
	struct token *list;
	size_t count;
};

/*
 * Replaces @tokens with those of a file's text, and returns NULL; a token that stays keeps its
 * paid_ns. Or changes nothing, and returns what is wrong with line *@line.
 */
const char *tokens_parse(struct tokens *tokens, const char *text, size_t size, unsigned int *line);

/* The token that an Authorization header presents, or NULL. @header may be NULL. */
struct token *tokens_match(const struct tokens *tokens, const char *header);

void tokens_free(struct tokens *tokens);

#endif
