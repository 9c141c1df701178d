// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/file.h"
#include "common/log.h"
#include "common/note.h"
#include "lease/lease.h"
#include "setup.h"

/* A fixed worker with a longer window is warned of. */
#define LONG_WINDOW_MS 60000

struct config config;
struct store *store;

static void read_config(struct config *into, const char *given)
{
	const char *path = given ? given : CONFIG_PATH;
	size_t length;
	char *text;
	int err = file_read(path, CONFIG_SIZE_MAX, &text, &length);
	bool valid;

	/* A container may have nothing but variables. */
	if (err == -ENOENT && !given)
		return;
	if (err)
		die("cannot read %s: %s", path, strerror(-err));
	valid = config_parse(into, text, length);
	if (into == &config)
		conf_export(text, length);
	free(text);
	if (!valid)
		die("%s, %s", path, into->error);
}

static void read_password(struct config *into)
{
	const char *path = into->store_password_file;
	char *text, *line;
	size_t length;
	int err;

	if (into->store_password)
		die("set store_password or store_password_file, not both");
	err = file_read(path, CONFIG_SIZE_MAX, &text, &length);
	if (err)
		die("cannot read store_password_file %s: %s", path, strerror(-err));
	if (strcspn(text, "\r\n") == strlen(text) && strlen(text) < length)
		die("store_password_file %s has a NUL byte; save it as UTF-8, not UTF-16", path);
	line = strncmp(text, CONFIG_BOM, strlen(CONFIG_BOM)) ? text : text + strlen(CONFIG_BOM);
	into->store_password = must(strndup(line, strcspn(line, "\r\n")));
	free(text);
	if (!*into->store_password)
		die("the first line of store_password_file %s is empty", path);
}

static void set_default(char **string, const char *head, const char *tail)
{
	*string = *string ?: must_format("%s%s", head, tail);
}

static struct store *open_url(const char *url, struct config *keys,
			      char message[STORE_MESSAGE_SIZE])
{
	struct store_options options = {
		.url = url,
		.user = keys->store_user,
		.tls_ca = keys->store_tls_ca,
		.tls_cert = keys->store_tls_cert,
		.tls_key = keys->store_tls_key,
		.timeout_ms = keys->store_timeout	   ?:
				      config.store_timeout ?:
							     5000,
	};

	if (keys->store_password_file)
		read_password(keys);
	options.password = keys->store_password;
	return store_open(&options, message);
}

struct store *setup_new_store(const char *url, const char *path)
{
	static struct config keys;
	char message[STORE_MESSAGE_SIZE];
	struct store *opened;

	config_init(&keys);
	if (path)
		read_config(&keys, path);
	opened = open_url(url, &keys, message);
	if (!opened)
		die("--to: %s", message);
	return opened;
}

static void open_store(const char *path)
{
	const char *variable = getenv("SNOWFLAKE_STORE");
	char message[STORE_MESSAGE_SIZE];

	store = open_url(config.store, &config, message);
	if (store)
		return;
	if (variable && *variable)
		die("SNOWFLAKE_STORE: %s", message);
	if (config.store_line)
		die("%s, line %d: %s", path, config.store_line, message);
	die("store %s: %s", config.store, message);
}

void setup_config(const char *path)
{
	struct utsname host;

	config_init(&config);
	read_config(&config, path);
	if (!config_read_environment(&config))
		die("%s", config.error);

	uname(&host);
	set_default(&config.hostname, host.nodename, "");
	set_default(&config.store, "file:/var/lib/snowflake", "");
	if (!strncmp(snowflake_device_path(), "shm:", 4))
		set_default(&config.runtime_dir, snowflake_device_path() + 4, ".run");
	set_default(&config.runtime_dir, NOTE_RUNTIME_DIR, "");
	set_default(&config.metrics_file, config.runtime_dir, "/snowflaked.prom");
	open_store(path ? path : CONFIG_PATH);
	if (!config.window)
		config.window = store_directory(store) ? 10000 : 600000;
	if (!config.max_clock_jump)
		config.max_clock_jump = 86400000;
}

static uint32_t fit(const char *key, int64_t value, unsigned int bits)
{
	if (value >> bits)
		die("%s %" PRId64 " does not fit the layout, which has 0 to %u", key, value,
		    (1U << bits) - 1);
	return value;
}

struct slot setup_slot(const struct store_header *layout)
{
	int64_t dc = config.dc == CONFIG_UNSET && !layout->dc_bits ? 0 : config.dc;
	bool shared = !store_directory(store);
	int64_t worker = config.worker == CONFIG_UNSET && shared ? CONFIG_AUTO : config.worker;

	if (!config_is_host_name(config.hostname))
		die("this host's name is not printable ASCII; set hostname");
	if (!shared && (dc == CONFIG_UNSET || worker == CONFIG_UNSET))
		die("set dc and worker in the configuration file, or SNOWFLAKE_DC and SNOWFLAKE_WORKER; with a file store they have no default");
	if (dc == CONFIG_UNSET)
		die("set dc in the configuration file, or SNOWFLAKE_DC; it has no default");
	if (config.on_clock_behind && worker != CONFIG_AUTO)
		die("on_clock_behind = switch needs worker = auto");
	if (worker == CONFIG_AUTO) {
		if (!shared)
			die("worker = auto needs a store that all hosts share, not a file");
		return (struct slot){ fit("dc", dc, layout->dc_bits), LEASE_AUTO };
	}
	if (worker == CONFIG_ORDINAL)
		worker = config_ordinal(config.hostname);
	if (worker == CONFIG_UNSET)
		die("worker = ordinal, but the host name %s does not end in a worker's number",
		    config.hostname);
	if (shared && config.window > LONG_WINDOW_MS)
		log_line(
			LOG_WARNING,
			"worker is fixed, so after a crash this host gets no ids for up to a window, %s; use worker = auto, or a window of at most 1m",
			DURATION_TEXT(config.window));
	return (struct slot){ fit("dc", dc, layout->dc_bits),
			      fit("worker", worker, layout->worker_bits) };
}
