// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "commands/commands.h"
#include "setup.h"

struct arguments args;

struct command {
	const char *name;
	int (*run)(void);
	const char *operand; /* what it needs at least one of, or NULL for none */
	const char *usage; /* the command takes the options that this names */
	const char *summary;
};

static const struct command commands[] = {
	{ "init", init_command, NULL, " [--floor TIME | --after-id ID] [--force] [--layout LAYOUT]",
	  "create the store; no id will be older than the floor (default: now)" },
	{ "check", check_command, NULL, "",
	  "test the configuration, the login, the store's id and the layout; write nothing" },
	{ "run", run_command, NULL, " [--release]",
	  "claim a slot and keep renewing it; with --release, free it when told to stop" },
	{ "release", release_command, NULL, "",
	  "with the daemon stopped, end the grant and free the slot" },
	{ "slots", slots_command, NULL, " [--dc N] [--all] [--json]",
	  "show each slot's holder and time left" },
	{ "who", who_command, "an id", " [--json] ID...",
	  "show the host that held an id's slot at its time" },
	{ "reserve", reserve_command, "workers",
	  " [--dc N] [--for NAME | --undo [--floor TIME | --after-id ID] [--force]] WORKERS...",
	  "keep slots such as 0-3,7 for another generator, or give them back" },
	{ "delay", delay_command, "workers",
	  " [--dc N] [--undo] [--floor TIME | --after-id ID] [--force] WORKERS...",
	  "make slots start no earlier than the floor, or take that back" },
	{ "confirm-clock", confirm_clock_command, NULL, "",
	  "let the daemon renew across a forward jump of the clock" },
	{ "confirm-clone", confirm_clone_command, NULL, "",
	  "let the daemon use a file store that was restored with its VM" },
	{ "move", move_command, NULL, "",
	  "move the daemon to the worker now configured, or with auto to a free slot" },
	{ "repair", repair_command, "workers",
	  " [--dc N] [--for NAME] [--floor TIME | --after-id ID] [--force] WORKERS... | --header [--layout LAYOUT]",
	  "replace lost records, or the header" },
	{ "migrate", migrate_command, NULL, " --to URL [--to-config FILE] [--watch]",
	  "move each slot that no host holds to a new store; with --watch, until all have moved" },
};

static void print_help(void)
{
	printf("usage: snowflaked [--config FILE] COMMAND\n\n"
	       "Leases this host's slot for /dev/snowflake, so that no id repeats across crashes,\n"
	       "reboots and hosts.\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %s%s\n      %s\n", commands[i].name, commands[i].usage,
		       commands[i].summary);
	printf("\nFILE is " CONFIG_PATH " by default. SNOWFLAKE_WORKER and the\n"
	       "like override its keys. Exit status: 0 success, 1 failure, 2 bad usage.\n");
}

static const struct command *find_command(const char *name)
{
	if (!name)
		die_usage("name a command, such as init, run or slots");
	if (!strcmp(name, "help")) {
		print_help();
		finish(EXIT_SUCCESS);
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	}
	die_usage("unknown command '%s'", name);
}

static bool takes(const struct command *command, const char *option)
{
	for (const char *at = command->usage; (at = strstr(at, option)); at++) {
		if (strchr(" ]", at[strlen(option)]))
			return true;
	}
	return false;
}

int main(int argc, char **argv)
{
	const char *path = NULL;
	const struct option_spec options[] = {
		{ "--config", .value = &path },
		{ "-c", .value = &path },
		{ "--after-id", .value = &args.after_id },
		{ "--all", .flag = &args.all },
		{ "--dc", .value = &args.dc },
		{ "--floor", .value = &args.floor },
		{ "--for", .value = &args.name },
		{ "--force", .flag = &args.force, .exact = true },
		{ "--header", .flag = &args.header, .exact = true },
		{ "--json", .flag = &args.json },
		{ "--layout", .value = &args.layout },
		{ "--release", .flag = &args.release, .exact = true },
		{ "--to", .value = &args.to, .exact = true },
		{ "--to-config", .value = &args.to_config, .exact = true },
		{ "--undo", .flag = &args.undo },
		{ "--watch", .flag = &args.watch, .exact = true },
		{ 0 },
	};
	const struct command *command;
	int status;

	args.words = argv + 2;
	options_parse(argv + 1, &(struct syntax){ options, argc, print_help, .lenient = true });
	command = find_command(argv[1]);
	for (const struct option_spec *option = options; option->name; option++) {
		bool given = option->flag ? *option->flag : *option->value != NULL;

		if (given && option->value != &path && !takes(command, option->name))
			die_usage("%s does not take %s", command->name, option->name);
	}
	if (command->operand && !args.header && !*args.words)
		die_usage("%s needs %s", command->name, command->operand);
	if ((!command->operand || args.header) && *args.words)
		die_usage("%s does not take '%s'", command->name, *args.words);

	setup_config(path);
	status = command->run();
	store_close(store);
	finish(status);
}
