/* SPDX-License-Identifier: MIT */
#ifndef SNOWFLAKED_CONFIG_H
#define SNOWFLAKED_CONFIG_H

#include "base/text.h"
#include "common/conf.h"
#include "daemon/record/record.h"

#define CONFIG_ERROR_SIZE 512

/* Values of dc and worker. */
#define CONFIG_UNSET   (-1)
#define CONFIG_AUTO    (-2)
#define CONFIG_ORDINAL (-3)

/* One field a key. A string that was not given is NULL, and a duration 0. */
struct config {
	char *store;
	char *store_id; /* in lower case */
	char *store_user;
	char *store_password;
	char *store_password_file;
	char *store_tls_ca;
	char *store_tls_cert;
	char *store_tls_key;
	int64_t store_timeout;
	int64_t dc;
	int64_t worker;
	char *hostname;
	int64_t window;
	int64_t max_clock_jump;
	bool on_clock_behind; /* true for switch */
	char *run_as;
	char *runtime_dir;
	char *metrics_file;
	char *device, *layout, *parameters; /* the library gets these through conf_export() */

	int store_line; /* so that the store's complaint about its URL can give the line */
	char error[CONFIG_ERROR_SIZE]; /* why a function below returned false; never a secret */
};

void config_init(struct config *config);
void config_destroy(struct config *config);

/* The text of a file. The error starts with "line N: ". */
bool config_parse(struct config *config, const char *text, size_t length);

/* SNOWFLAKE_KEY for each key. An empty variable counts as unset. */
bool config_read_environment(struct config *config);

/* Whether a record can hold @name. */
#define config_is_host_name(name) is_name(name, RECORD_HOST_SIZE - 1)

/* The number that ends the first label of @hostname, or CONFIG_UNSET. */
int64_t config_ordinal(const char *hostname);

#endif /* SNOWFLAKED_CONFIG_H */
