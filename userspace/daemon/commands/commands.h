/* SPDX-License-Identifier: MIT */
/* The commands of snowflaked. Each returns the exit status. */
#ifndef SNOWFLAKED_COMMANDS_H
#define SNOWFLAKED_COMMANDS_H

#include "common/log.h"
#include "common/options.h"

/* The command line. */
extern struct arguments {
	const char *dc, *floor, *after_id, *layout, *name, *to, *to_config;
	bool all, force, header, json, release, undo, watch;
	char **words; /* the operands, ending in NULL */
} args;

int init_command(void);
int check_command(void);
int migrate_command(void);
int repair_command(void);
int run_command(void);
int release_command(void);
int slots_command(void);
int reserve_command(void);
int delay_command(void);
int who_command(void);
int confirm_clock_command(void);
int confirm_clone_command(void);
int move_command(void);

#endif /* SNOWFLAKED_COMMANDS_H */
