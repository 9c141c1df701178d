// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "common/util.h"
#include "tokens.h"

#define HEADING	   "this looks like a heading, not a token; put '#' before it"
#define COMMENT	   "this looks like a comment, not a token; only '#' begins one"
#define ASSIGNMENT "this looks like a name and a value; write the token alone"

/* What people put in such a file besides tokens. Anybody could guess it, and get in with it. */
static const struct shape {
	const char *pattern, *error;
} shapes[] = {
	/* [billing]  <token>  **billing**  ==billing==  billing:  ---- */
	{ "^[[<({*=].*[]>)}*=]$|:$|^[^[:alnum:]]{1,15}$|^[-=*_~+]+$", HEADING },
	/* Base64 can begin with // or -- too, but is then long and has letters of both cases. */
	{ "^/\\*|^(//|--)(.{0,29}|[^A-Z]*|[^a-z]*|.*[^[:alnum:]+/=_-].*)$", COMMENT },
	/* TOKEN=abc  token:abc  TOKEN=  But base64 ends with = too. */
	{ "^[[:alnum:]_.$-]+=+[^=]|^[[:alpha:]_-]+:|^([A-Z_]+|[a-z_]+)=$", ASSIGNMENT },
	/* ${TOKEN}  $TOKEN */
	{ "^\\$([{(].*[})]|[A-Z_]+)$", "this looks like a variable; write its value" },
};

static const char *check_shape(const char *text, int length)
{
	static regex_t compiled[ARRAY_SIZE(shapes)];
	static size_t count;

	for (; count < ARRAY_SIZE(shapes); count++)
		if (regcomp(&compiled[count], shapes[count].pattern, REG_EXTENDED | REG_NOSUB))
			return "out of memory";
	for (size_t i = 0; i < count; i++)
		if (!regexec(&compiled[i], TEXT("%.*s", length, text), 0, NULL, 0))
			return shapes[i].error;
	return NULL;
}

/* Takes the same time whatever the tokens hold, so that timing reveals nothing about them. */
static struct token *find(const struct tokens *tokens, const struct token *wanted)
{
	size_t found = 0;

	for (size_t i = 0; i < tokens->count; i++) {
		uint64_t differ = 0;

		for (size_t w = 0; w < TOKEN_MAX / sizeof(uint64_t); w++) {
			differ |= tokens->list[i].words[w] ^ wanted->words[w];
			/* Hides the value, or the compiler could leave the loop early. */
			asm("" : "+r"(differ));
		}
		found |= (i + 1) & -(size_t)(differ == 0);
	}
	return found ? &tokens->list[found - 1] : NULL;
}

static const char *skip_spaces(const char *text, const char *end)
{
	while (text < end && isspace((unsigned char)*text))
		text++;
	return text;
}

/* Leaves @token empty for a blank line or a comment. An error never quotes the line. */
static const char *parse_line(struct token *token, const char *text, const char *end)
{
	const char *start = skip_spaces(text, end), *rest;

	if (memchr(text, 0, end - text))
		return "there is a zero byte; save the file as UTF-8, not UTF-16";
	if (start == end || *start == '#')
		return NULL;
	for (text = start; text < end && !isspace((unsigned char)*text); text++) {
		if (*text == '"' || *text == '\'')
			return "a token cannot hold quotes; write it bare";
		if (*text == ',' || *text == ';')
			return "a token cannot hold ',' or ';'; write one token a line";
		if (!isgraph((unsigned char)*text))
			return "a token holds only printable ASCII; look for an invisible character";
	}
	rest = skip_spaces(text, end);
	if (rest < end && *rest != '#')
		return "a token cannot hold spaces; write one token a line, and '#' before a comment";
	if (text - start > TOKEN_MAX)
		return "a token has at most 256 characters";
	memcpy(token->words, start, text - start);
	return check_shape(start, text - start);
}

static const char *add(struct tokens *fresh, const struct tokens *old, const struct token *token)
{
	const struct token *known = find(old, token);
	struct token *list;

	if (find(fresh, token))
		return NULL;
	if (fresh->count == TOKENS_MAX)
		return "there are more than 1024 tokens";
	list = reallocarray(fresh->list, fresh->count + 1, sizeof(*list));
	if (!list)
		return "out of memory";
	list[fresh->count] = *token;
	if (known)
		list[fresh->count].paid_ns = known->paid_ns;
	fresh->count++;
	fresh->list = list;
	return NULL;
}

const char *tokens_parse(struct tokens *tokens, const char *text, size_t size, unsigned int *line)
{
	const char *end = text + size;
	struct tokens fresh = {};

	if (size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	for (*line = 1; text < end; ++*line) {
		const char *stop = text, *error;
		struct token token = { .line = *line };

		while (stop < end && *stop != '\n' && *stop != '\r')
			stop++;
		error = parse_line(&token, text, stop);
		if (!error && token.words[0])
			error = add(&fresh, tokens, &token);
		if (error) {
			tokens_free(&fresh);
			return error;
		}
		if (end - stop >= 2 && !memcmp(stop, "\r\n", 2))
			stop++;
		text = stop < end ? stop + 1 : end;
	}
	tokens_free(tokens);
	*tokens = fresh;
	return NULL;
}

struct token *tokens_match(const struct tokens *tokens, const char *header)
{
	struct token presented = {};
	const char *end;

	if (!header || strncasecmp(header, "Bearer ", 7) != 0)
		return NULL;
	end = header + strlen(header);
	header = skip_spaces(header + 7, end);
	while (end > header && isspace((unsigned char)end[-1]))
		end--;
	if (end - header > TOKEN_MAX)
		return NULL;
	memcpy(presented.words, header, end - header);
	return find(tokens, &presented);
}

void tokens_free(struct tokens *tokens)
{
	free(tokens->list);
	*tokens = (struct tokens){};
}
