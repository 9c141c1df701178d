/* SPDX-License-Identifier: MIT */
/* What the commands share. */
#ifndef SNOWFLAKED_DAEMON_H
#define SNOWFLAKED_DAEMON_H

#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

#include "config.h"
#include "lease/lease.h"
#include "common/util.h"

#define EXIT_USAGE 2

/* The process's own, set up by setup_config(). */
extern struct config config;
extern struct store *store;

struct arguments {
	const char *dc, *floor, *after_id, *layout, *name;
	bool all, json, undo;
	char **words; /* what is left, ending in NULL */
};

/* Each returns the exit status. */
int init_command(const struct arguments *args);
int repair_command(const struct arguments *args);
int run_command(const struct arguments *args);
int release_command(const struct arguments *args);
int slots_command(const struct arguments *args);
int reserve_command(const struct arguments *args);
int who_command(const struct arguments *args);
int confirm_clock_command(const struct arguments *args);
int confirm_clone_command(const struct arguments *args);
int move_command(const struct arguments *args);

/* log.c. One line on standard error, whatever the arguments hold. */
void log_line(int priority, const char *format, ...) __printf(2, 3);
_Noreturn void die(const char *format, ...) __printf(1, 2);
_Noreturn void die_usage(const char *format, ...) __printf(1, 2);

/* setup.c. These die on failure. */
void setup_config(const char *path);
/* The configured slot, checked against the layout. */
struct slot setup_slot(const struct store_header *layout);

/* privileges.c. Both do nothing to ownership or ids unless the process is root. */
int privileges_make_folder(const char *path);
void privileges_drop(void);

/* admin.c, for the commands that work on the store alone. These die on failure. */
_Noreturn void admin_store_failed(const char *doing);
struct store_header admin_header(void);
/* 0, or the negative errno of the device. */
int admin_module_layout(struct store_header *layout);
uint64_t admin_id(const char *text, const struct store_header *header, int64_t *ms);
uint32_t admin_dc(const struct arguments *args, const struct store_header *header);
/* From --floor or --after-id, else @otherwise_ms. */
int64_t admin_floor(const struct arguments *args, const struct store_header *header,
		    int64_t otherwise_ms);
/* Calls @change for each worker that the words name. EXIT_FAILURE if any returns false. */
int admin_each_slot(const struct arguments *args, const struct store_header *header,
		    bool (*change)(struct slot slot, const void *context), const void *context);
void admin_print_json_string(const char *text);

/* actions.c */
int64_t driver_uptime_ms(void);
/* Opens the device for writing. NULL if the module is not loaded; dies of any other error. */
struct snowflake *driver_open(struct snowflake_info *info);
void driver_start(struct lease *lease, const struct snowflake_info *info, struct slot slot,
		  bool release_only);
/* One step of the machine, and the action that it asks for, unless that is a sleep or an end. */
enum lease_action driver_step(struct lease *lease, struct snowflake *device);

/* control.c: the socket on which the daemon takes an admin's requests. */
struct control {
	int listener, client;
	bool asked; /* the client awaits an answer */
};

void control_listen(struct control *control);
void control_accept(struct control *control);
/* True if a request has gone to the machine. */
bool control_receive(struct control *control, struct lease *lease);
void control_answer(struct control *control, const struct lease *lease,
		    const struct snowflake_info *info);

/* metrics.c */
void metrics_write(const struct lease *lease);

/* notify.c: systemd's protocol. False if it is too busy to listen; a renewal cannot wait. */
bool notify(const char *format, ...) __printf(1, 2);
/* How often to say WATCHDOG=1, or 0. */
int64_t notify_watchdog_ms(void);

#endif /* SNOWFLAKED_DAEMON_H */
