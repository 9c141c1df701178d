// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "access.h"
#include "base/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "tokens.h"

/* A shorter token is warned of. */
#define TOKEN_SAFE 16

static struct tokens tokens;
/* Shared by all clients when there is no token file. */
static struct token anonymous;

static bool load_tokens(void)
{
	const char *error;
	unsigned int line;
	size_t size;
	char *text;
	int err = file_read(options.token_file, OPTION_FILE_MAX, &text, &size);

	if (err) {
		log_line(LOG_ERR, "cannot read the token file %s: %s", options.token_file,
			 file_strerror(err));
		return false;
	}
	error = tokens_parse(&tokens, text, size, &line);
	free(text);
	if (error) {
		log_line(LOG_ERR, "%s:%u: %s", options.token_file, line, error);
		return false;
	}
	for (size_t i = 0; i < tokens.count; i++)
		if (strnlen((const char *)tokens.list[i].words, TOKEN_SAFE) < TOKEN_SAFE)
			log_line(
				LOG_WARNING,
				"%s:%u: warning: this token is short enough to guess; use %d characters or more, or put '#' before a label",
				options.token_file, tokens.list[i].line, TOKEN_SAFE);
	return true;
}

void access_init(void)
{
	if (options.token_file && !load_tokens())
		exit(EXIT_FAILURE);
	if (options.token_file && !tokens.count)
		die("%s holds no token; add one, such as from 'openssl rand -hex 32'",
		    options.token_file);
}

/* An empty file is obeyed here: it is how an admin withdraws the only token. */
void access_reload(void)
{
	if (!options.token_file)
		log_line(LOG_INFO, "nothing to reload: there is no --token-file");
	else if (!load_tokens())
		log_line(LOG_ERR, "not reloaded: the earlier tokens stay valid");
	else if (!tokens.count)
		log_line(LOG_WARNING, "reloaded %s: it holds no token, so nobody gets ids",
			 options.token_file);
	else
		log_line(LOG_INFO, "reloaded %s: %zu token%s", options.token_file, tokens.count,
			 tokens.count == 1 ? "" : "s");
}

bool access_allowed(struct request *request)
{
	const char *header = MHD_HTTP_HEADER_AUTHORIZATION;

	request->token = options.token_file ?
				 tokens_match(&tokens, request_header(request, header)) :
				 &anonymous;
	return request->token;
}

/* Rounds down, so that a second's worth always fits in a second. With no limit, ids are free. */
static int64_t cost_ns(unsigned int count)
{
	return options.rate_limit ? count * NS_PER_SEC / options.rate_limit : 0;
}

int64_t access_charge(struct request *request, unsigned int count)
{
	int64_t now = request->received_ns, cost = cost_ns(count);
	int64_t paid = max64(request->token->paid_ns, now) + cost;
	/* A client may run a second ahead. A request for more than that needs a full allowance. */
	int64_t early = options.rate_limit ? paid - now - max64(cost, NS_PER_SEC) : 0;

	if (early > 0)
		return early;
	request->token->paid_ns = paid;
	return 0;
}

void access_refund(struct request *request, unsigned int count)
{
	/* A reload may have moved or removed the token while the request waited. */
	if (access_allowed(request))
		request->token->paid_ns -= cost_ns(count);
}

void access_limit_loan(const struct request *request, struct loan_request *wish)
{
	uint64_t hash = 0;

	/* The same after a reload or a restart, and too short to give a good token away. */
	for (size_t i = 0; i < ARRAY_SIZE(request->token->words); i++) {
		hash = (hash ^ request->token->words[i]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	wish->account = hash;
	wish->account_width = options.loan_width;
	wish->has_rivals = tokens.count > 1;
}
