// SPDX-License-Identifier: MIT
/*
 * Makes one store call for each line of its input, for the conformance suite.
 *
 * usage: client URL TIMEOUT_MS [user|password|tls_ca|tls_cert|tls_key VALUE]...
 *
 * Fields are separated by tabs. An answer is any number of lines, and then one
 * with the result and the message. Nothing here goes through the codec.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../userspace/daemon/store/store.h"

static char *rest;

static const char *field(void)
{
	return strsep(&rest, "\t") ?: "";
}

static int64_t number(void)
{
	return strtoll(field(), NULL, 10);
}

static struct slot take_slot(void)
{
	struct slot slot;

	slot.dc = number();
	slot.worker = number();
	return slot;
}

static void take_tenure(struct tenure *tenure)
{
	const char *host = field();

	memcpy(tenure->host, host, strnlen(host, sizeof(tenure->host)));
	tenure->start_ms = number();
	tenure->end_ms = number();
}

static void take_record(struct record *record)
{
	record->state = number();
	for (size_t i = 0; i < sizeof(record->token); i++)
		record->token[i] = number();
	record->renew_ms = number();
	record->booted_ms = number();
	take_tenure(&record->tenure);
	while (rest && record->history_len < RECORD_HISTORY)
		take_tenure(&record->history[record->history_len++]);
}

static void print_tenure(const struct tenure *tenure)
{
	printf("\t%s\t%" PRId64 "\t%" PRId64, tenure->host, tenure->start_ms, tenure->end_ms);
}

static void print_record(void *context, struct slot slot, const struct record *record,
			 uint64_t version)
{
	(void)context;
	printf("%" PRIu32 "\t%" PRIu64, slot.worker, version);
	if (record) {
		printf("\t%d", record->state);
		for (size_t i = 0; i < sizeof(record->token); i++)
			printf("\t%d", record->token[i]);
		printf("\t%" PRId64 "\t%" PRId64, record->renew_ms, record->booted_ms);
		print_tenure(&record->tenure);
		for (unsigned int i = 0; i < record->history_len; i++)
			print_tenure(&record->history[i]);
	}
	putchar('\n');
}

static enum store_result run(struct store *store, const char *command)
{
	/* What the next swap expects to replace, after "over". */
	static struct record old, *replaced;
	uint64_t version = STORE_NO_VERSION;
	struct store_header header = { 0 };
	struct record record = { 0 };
	enum store_result result;
	struct slot slot;

	if (!strcmp(command, "init")) {
		header.epoch_ms = number();
		header.floor_ms = number();
		header.time_bits = number();
		header.dc_bits = number();
		header.worker_bits = number();
		header.seq_bits = number();
		return store_init(store, &header);
	}
	if (!strcmp(command, "header")) {
		result = store_header(store, &header);
		printf("%" PRId64 "\t%" PRId64 "\t%d\t%d\t%d\t%d\n", header.epoch_ms,
		       header.floor_ms, header.time_bits, header.dc_bits, header.worker_bits,
		       header.seq_bits);
		return result;
	}
	if (!strcmp(command, "list"))
		return store_list(store, number(), print_record, NULL);
	if (!strcmp(command, "over")) {
		take_record(&record);
		old = record;
		replaced = &old;
		return STORE_OK;
	}

	slot = take_slot();
	if (!strcmp(command, "get")) {
		result = store_get(store, slot, &record, &version);
		print_record(NULL, slot, result ? NULL : &record, version);
		return result;
	}
	version = strtoull(field(), NULL, 10);
	take_record(&record);
	result = store_swap(store, slot, replaced, &record, &version);
	replaced = NULL;
	print_record(NULL, slot, NULL, version);
	return result;
}

static const char *option(char **argv, const char *name)
{
	for (; argv[0] && argv[1]; argv += 2) {
		if (!strcmp(argv[0], name))
			return argv[1];
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static const char *const results[] = {
		[STORE_OK] = "ok",	     [STORE_CONFLICT] = "conflict",
		[STORE_UNKNOWN] = "unknown", [STORE_UNAVAILABLE] = "unavailable",
		[STORE_MISSING] = "missing", [STORE_CORRUPT] = "corrupt",
	};
	char message[STORE_MESSAGE_SIZE], line[8192];
	struct store_options options;
	struct store *store;

	if (argc < 3)
		return 2;
	options = (struct store_options){
		.url = argv[1],
		.timeout_ms = strtoul(argv[2], NULL, 10),
		.user = option(argv + 3, "user"),
		.password = option(argv + 3, "password"),
		.tls_ca = option(argv + 3, "tls_ca"),
		.tls_cert = option(argv + 3, "tls_cert"),
		.tls_key = option(argv + 3, "tls_key"),
	};
	store = store_open(&options, message);
	if (!store) {
		printf("=refused\t%s\n", message);
		return 0;
	}
	printf("%s\n=ok\t%s\n", store_directory(store) ?: "", store_name(store));
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		enum store_result result;

		line[strcspn(line, "\n")] = 0;
		rest = line;
		result = run(store, field());
		printf("=%s\t%s\n", results[result], result ? store_message(store) : "");
	}
	store_close(store);
	return 0;
}
