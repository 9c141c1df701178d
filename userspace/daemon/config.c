// SPDX-License-Identifier: MIT
/* The keys of snowflaked.conf and their values. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "common/log.h"

#define SLOT_MAX ((1 << RECORD_SLOT_BITS) - 1)
#define DAY_MS	 86400000LL

struct key {
	const char *name;
	size_t offset;
	bool (*parse)(struct config *config, const struct key *key, const char *value);
	int64_t min, max;
};

static __printf(2, 3) bool reject(struct config *config, const char *format, ...)
{
	FORMAT_INTO(config->error, format);
	return false;
}

static void *field(struct config *config, const struct key *key)
{
	return (char *)config + key->offset;
}

static bool parse_string(struct config *config, const struct key *key, const char *value)
{
	char **string = field(config, key);

	free(*string);
	*string = must(strdup(value));
	return true;
}

static bool parse_path(struct config *config, const struct key *key, const char *value)
{
	if (*value != '/')
		return reject(config, "%s must be an absolute path, not '%.80s'", key->name, value);
	return parse_string(config, key, value);
}

static bool parse_host(struct config *config, const struct key *key, const char *value)
{
	if (!config_is_host_name(value))
		return reject(config, "%s must be at most %d printable ASCII characters", key->name,
			      RECORD_HOST_SIZE - 1);
	return parse_string(config, key, value);
}

static bool parse_store_id(struct config *config, const struct key *key, const char *value)
{
	if (strlen(value) != STORE_ID_SIZE - 1 || value[strspn(value, "0123456789abcdefABCDEF")])
		return reject(
			config,
			"%s must be the 32 hex digits that 'snowflaked slots' prints, not '%.80s'",
			key->name, value);
	parse_string(config, key, value);
	for (char *c = config->store_id; *c; c++)
		*c = tolower((unsigned char)*c);
	return true;
}

int64_t config_ordinal(const char *hostname)
{
	size_t end = strcspn(hostname, "."), start = end;

	while (start && isdigit((unsigned char)hostname[start - 1]))
		start--;
	/* An IP address, whose first number is the same on every host. */
	if (!start && hostname[end])
		return CONFIG_UNSET;
	return span_decimal((struct span){ hostname + start, hostname + end }, SLOT_MAX);
}

static bool parse_dc(struct config *config, const struct key *key, const char *value)
{
	config->dc = span_decimal(span_of(value), SLOT_MAX);
	return config->dc >= 0 || reject(config, "%s must be a number from 0 to %d, not '%.80s'",
					 key->name, SLOT_MAX, value);
}

static bool parse_worker(struct config *config, const struct key *key, const char *value)
{
	if (!strcasecmp(value, "auto"))
		config->worker = CONFIG_AUTO;
	else if (!strcasecmp(value, "ordinal"))
		config->worker = CONFIG_ORDINAL;
	else
		config->worker = span_decimal(span_of(value), SLOT_MAX);
	return config->worker != CONFIG_UNSET ||
	       reject(config, "%s must be auto, ordinal or a number from 0 to %d, not '%.80s'",
		      key->name, SLOT_MAX, value);
}

static bool parse_duration(struct config *config, const struct key *key, const char *value)
{
	int64_t *ms = field(config, key);
	struct snowflake_cause cause;

	if (snowflake_parse_duration(value, ms, &cause))
		return reject(config, "%s is '%.80s': %s", key->name, value, cause.text);
	if (*ms < key->min || *ms > key->max)
		return reject(config, "%s must be between %s and %s, not '%.80s'", key->name,
			      DURATION_TEXT(key->min), DURATION_TEXT(key->max), value);
	return true;
}

static bool parse_policy(struct config *config, const struct key *key, const char *value)
{
	config->on_clock_behind = !strcasecmp(value, "switch");
	return config->on_clock_behind || !strcasecmp(value, "refuse") ||
	       reject(config, "%s must be refuse or switch, not '%.80s'", key->name, value);
}

#define KEY(key) .name = #key, .offset = offsetof(struct config, key)

static const struct key keys[] = {
	{ KEY(store), parse_string },
	{ KEY(store_id), parse_store_id },
	{ KEY(store_user), parse_string },
	{ KEY(store_password), parse_string },
	{ KEY(store_password_file), parse_path },
	{ KEY(store_tls_ca), parse_path },
	{ KEY(store_tls_cert), parse_path },
	{ KEY(store_tls_key), parse_path },
	{ KEY(store_timeout), parse_duration, 100, 30000 },
	{ KEY(dc), parse_dc },
	{ KEY(worker), parse_worker },
	{ KEY(hostname), parse_host },
	{ KEY(window), parse_duration, 1000, DAY_MS },
	{ KEY(max_clock_jump), parse_duration, 1000, 36500 * DAY_MS },
	{ KEY(on_clock_behind), parse_policy },
	{ KEY(run_as), parse_string },
	{ KEY(runtime_dir), parse_path },
	{ KEY(metrics_file), parse_path },
	{ KEY(device), parse_string },
	{ KEY(layout), parse_string },
	{ KEY(parameters), parse_string },
};

void config_init(struct config *config)
{
	*config = (struct config){ .dc = CONFIG_UNSET, .worker = CONFIG_UNSET };
}

void config_destroy(struct config *config)
{
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		if (key->parse == parse_string || key->parse == parse_path ||
		    key->parse == parse_host || key->parse == parse_store_id)
			free(*(char **)field(config, key));
	}
	config_init(config);
}

struct parser {
	struct config *config;
	int set_at[ARRAY_SIZE(keys)];
};

static bool parse_line(void *context, const struct conf_line *line)
{
	const char *name = line->name, *value = line->value;
	struct parser *parser = context;
	struct config *config = parser->config;
	size_t i = 0;

	if (line->fault)
		return reject(config, "%s", line->fault);
	if (*line->section && strcasecmp(line->section, "snowflaked") != 0)
		return reject(config, "unknown section [%.80s]; keys need none", line->section);
	while (i < ARRAY_SIZE(keys) && strcasecmp(name, keys[i].name) != 0)
		i++;
	/* Only the first word is shown: in a line that lacks its '=', a password may follow. */
	if (i == ARRAY_SIZE(keys))
		return reject(config, "unknown key '%.*s'", (int)strcspn(name, " \t"), name);
	if (parser->set_at[i])
		return reject(config, "%s was already set on line %d", name, parser->set_at[i]);
	parser->set_at[i] = line->number;
	if (!strcmp(keys[i].name, "store"))
		config->store_line = line->number;

	if (!value)
		return reject(config, "the quotes must enclose the whole value of %s", name);
	if (!*value)
		return reject(config, "%s has no value", name);
	return keys[i].parse(config, &keys[i], value);
}

bool config_parse(struct config *config, const char *text, size_t length)
{
	struct parser parser = { .config = config };
	int number = conf_each(text, length, parse_line, &parser);

	return !number || reject(config, "line %d: %s", number, TEXT("%s", config->error));
}

bool config_read_environment(struct config *config)
{
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		char *name = TEXT("SNOWFLAKE_%s", key->name);
		const char *value;

		for (char *c = name; *c; c++)
			*c = toupper((unsigned char)*c);
		value = getenv(name);
		if (value && *value && !key->parse(config, key, value))
			return reject(config, "%s: %s", name, TEXT("%s", config->error));
	}
	return true;
}
