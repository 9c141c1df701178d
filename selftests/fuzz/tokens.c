// SPDX-License-Identifier: MIT
/* snowflake-httpd's token file, and the Authorization header. */
#include <stdio.h>

#include "httpd/server/tokens.h"
#include "fuzz.h"

static void check_token(const struct tokens *tokens, const struct token *token, const uint8_t *file,
			size_t size)
{
	int length = strnlen((const char *)token->words, TOKEN_MAX);
	char header[TOKEN_MAX + 16];

	assert(length && memmem(file, size, token->words, length));
	snprintf(header, sizeof(header), "Bearer %.*s", length, (const char *)token->words);
	assert(tokens_match(tokens, header) == token);
	snprintf(header, sizeof(header), "Bearer %.*s,", length, (const char *)token->words);
	assert(!tokens_match(tokens, header));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *header = fuzz_string(data, size);
	struct tokens tokens = { 0 };
	unsigned int line;

	assert(!tokens_parse(&tokens, "sesame", 6, &line));
	assert(!tokens_match(&tokens, header) || strstr(header, "sesame"));
	free(header);

	if (tokens_parse(&tokens, (const char *)data, size, &line)) {
		assert(line >= 1 && line <= size);
		assert(tokens.count == 1 && tokens_match(&tokens, "Bearer sesame"));
	} else {
		for (size_t i = 0; i < tokens.count; i++)
			check_token(&tokens, &tokens.list[i], data, size);
	}
	assert(!tokens_match(&tokens, "Bearer "));
	tokens_free(&tokens);
	return 0;
}
