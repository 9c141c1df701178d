/* SPDX-License-Identifier: MIT */
/* The commands of snowflaked. Each returns the exit status. */
#ifndef SNOWFLAKED_COMMANDS_H
#define SNOWFLAKED_COMMANDS_H

#include "common/log.h"
#include "common/options.h"

struct arguments {
	const char *dc, *floor, *after_id, *layout, *name;
	bool all, force, header, json, release, undo;
	char **words; /* the operands, ending in NULL */
};

int init_command(const struct arguments *args);
int repair_command(const struct arguments *args);
int run_command(const struct arguments *args);
int release_command(const struct arguments *args);
int slots_command(const struct arguments *args);
int reserve_command(const struct arguments *args);
int delay_command(const struct arguments *args);
int who_command(const struct arguments *args);
int confirm_clock_command(const struct arguments *args);
int confirm_clone_command(const struct arguments *args);
int move_command(const struct arguments *args);

#endif /* SNOWFLAKED_COMMANDS_H */
