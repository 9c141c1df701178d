/* SPDX-License-Identifier: MIT */
/*
 * A fleet in one process: the real lease machine and generator on each host, its
 * stores, and a queue of events in virtual time. Every choice comes from the
 * seed, so a run can be repeated exactly.
 */
#ifndef SIM_H
#define SIM_H

#include "core/core.h"
#include "daemon/lease/change.h"
#include "daemon/lease/lease.h"
#include "daemon/lease/token.h"

#define SIM_EPOCH_MS 1288834974657LL
/* True time when a world begins, which is also its store's floor. */
#define SIM_START_MS 1800000000000LL
#define SIM_DC	     1
#define SIM_STORE_ID "1d000000000000000000000000000000"
#define SIM_LOG_SIZE 8192

enum sim_store {
	HOME,
	NEXT, /* the one that migrate makes */
	STORES,
	WRONG = STORES, /* another fleet's, in which every slot is unused */
};

struct module {
	struct sf_core core;
	int64_t last_id;
	int64_t *newest_ms; /* for each worker */
	size_t window; /* the grant's index in its slot's windows */
};

struct host {
	struct world *world;
	struct lease_settings settings;
	char name[24];
	enum sim_store store, configured_store; /* the second is for the next daemon */
	unsigned int era; /* of its last acknowledged write */
	int64_t starved_since_ms;
	bool powered, running;
	bool reboot_after_release;
	bool idle; /* nobody reads ids */
	bool healthy; /* a read that fails is a violation */
	uint32_t max_ahead_ms; /* the parameter with which it loads the module */
	/* Those that it shares with the host whose snapshot it is, if it was not told. */
	uint8_t copied_tokens[3][SNOWFLAKE_TOKEN_SIZE];
	int64_t skew_ms; /* its wall clock less true time */
	int64_t booted_at_ms, paused_until_ms; /* true times */
	struct module module;
	struct lender *lender; /* NULL unless it lends */
	struct lease lease;
	enum lease_action action; /* what the machine last asked for */
	bool performed;
	uint32_t ticket; /* an event with an older one is void */
	unsigned int failed_exits;
	bool fenced; /* its daemon has said that the store went back */
	char *log; /* the latest lines, if the world keeps them */
};

/* What a module was allowed to issue. */
struct window {
	int64_t start_ms, end_ms;
	int64_t lent_end_ms; /* it cannot be cut before this */
	uint8_t token[SNOWFLAKE_TOKEN_SIZE];
	char host[24];
	unsigned int era; /* of the last write that it rests on */
	bool copied; /* an untold copy of a VM shares it, so nothing is promised */
};

struct stored {
	struct record record;
	uint64_t version;
};

/* A slot's record in one store. */
struct sim_key {
	struct stored visible, durable;
	uint64_t last_version;
	int64_t written_ms; /* the file's time */
	bool damaged;
	int64_t spared_until_ms; /* see sim_store_damage() */
	struct store_remains remains;
};

struct sim_slot {
	struct sim_key at[STORES], backup;
	int64_t named_ms; /* the latest --after-id of a command that succeeded */
	bool foreign_runs; /* another generator uses the slot, in its newest window with no token */
	int64_t asserted_ms; /* the latest floor that the admin gave for a true reason */
	struct window *windows;
	size_t window_count;
};

enum write_fate {
	WRITE_ACKED,
	WRITE_REFUSED,
	/* The writer hears STORE_UNKNOWN of the rest. */
	WRITE_LOST,
	WRITE_LATE,
	WRITE_UNACKED,
	WRITE_VOLATILE, /* visible until the store crashes */
	WRITE_FATES,
};

struct world;

struct late_write {
	enum sim_store store;
	uint32_t worker;
	struct stored replaced;
	struct record record;
	bool by_admin, not_durable;
	int64_t named_ms;
	/* Called if it lands. */
	void (*then)(struct world *world, const struct late_write *write);
	struct stored awaited; /* for migrate */
	int64_t watch_ms; /* it is made only after this long */
};

struct event {
	int64_t at_ms;
	uint64_t order;
	struct host *host;
	uint32_t ticket;
	struct late_write *write;
};

struct world {
	uint64_t random, digest;
	int64_t now_ms;
	struct store_header header;
	struct sim_slot *slots;
	uint32_t slot_count;
	struct store_identity identities[STORES + 1];
	bool gives_ids; /* a store with no id gets one at its next use */
	unsigned int era; /* how often the store was restored. A restore voids what it has lost. */
	int64_t memo_window_ms;
	bool has_file_times;
	struct host *hosts;
	size_t host_count, host_room;
	struct event *events;
	size_t event_count, event_room;
	uint64_t event_order;

	int64_t network_ms; /* the longest that a message takes each way */
	int64_t store_down_until_ms;
	enum store_result damage; /* what every call to the store gives, unless STORE_OK */
	enum write_fate next_write; /* for one write */
	unsigned int bad_calls_in_100;
	bool supervised; /* a daemon that exits is started again */
	bool keep_logs, print_logs;
	bool promise_void; /* the store has gone back in time, so windows may overlap */
	bool hurried_admin; /* the admin's writes land at once */
	/* Called before each step and each action, where faults do the most harm. */
	void (*interfere)(struct host *host);
	void *context;

	struct counts {
		uint64_t reads, writes, grants, adoptions, twins, fences, late_writes_landed;
		uint64_t give_backs, resumes, repairs, undelays, untold, ids_ahead;
		uint64_t loans, loans_overtaken;
		uint64_t named, restamps, wrong_stores, handed_over, came_over, lists, conflicts;
	} count;
	char violation[256]; /* the first broken invariant, or empty */
};

/* world.c */
struct world *world_create(uint64_t seed, unsigned int worker_bits, size_t host_room);
void world_destroy(struct world *world);
uint64_t world_random(struct world *world);
int64_t world_below(struct world *world, int64_t limit);
void world_schedule(struct world *world, struct event event);
void world_run(struct world *world, int64_t duration_ms);
void world_violate(struct world *world, const char *format, ...) __printf(2, 3);
void *must_alloc(size_t count, size_t size);

/* host.c. A new host is off. */
struct host *host_add(struct world *world, const char *name, uint32_t worker, int64_t window_ms);
void host_free(struct host *host);
void host_boot(struct host *host);
void host_power_off(struct host *host);
void host_start(struct host *host, bool release_only);
void host_kill(struct host *host);
void host_wake(struct host *host);
void host_set_skew(struct host *host, int64_t skew_ms);
void host_advance(struct host *host);
/* A snapshot is a host that is not in the world. */
void host_snapshot(const struct host *host, struct host *snapshot);
void host_restore(struct host *host, const struct host *snapshot, bool announced);
bool host_asleep(const struct host *host);
bool host_said(const struct host *host, const char *text);

/* module.c */
int64_t host_clock_ms(const struct host *host);
void module_load(struct host *host);
void module_announce_clone(struct host *host);
/* Issues an id if it can, and returns the state. */
enum snowflake_state module_read(struct host *host);
void module_ioctl(struct host *host);

/* lender.c. A host that lends takes no snapshots, as shm: is not told of them. */
void lender_add(struct host *host);
void lender_boot(struct host *host);
void lender_step(struct host *host);
void lender_after_ioctl(struct host *host, const struct sf_core *before);

/* windows.c. These follow a change of the host's grant. */
void window_open(struct host *host);
void window_extend(struct host *host);
/* The grant of @before now ends at @end_ms, or after its last id if that is later. */
void window_cut(struct host *host, const struct sf_core *before, int64_t end_ms);
void window_check_id(struct host *host, int64_t ms);
void window_lend(struct host *host, int64_t start_ms, int64_t end_ms);
/* The host is an untold copy, and has just been restored. */
void window_copy(struct host *host);
void window_start_foreign(struct world *world, uint32_t worker, int64_t start_ms);
/* Returns the end of its ids. */
int64_t window_stop_foreign(struct world *world, uint32_t worker, int64_t clock_ms);
/* After a write: the record must still cover every window. */
void window_check_record(struct world *world, uint32_t worker);

/* admin.c: an admin who follows the docs, at the keyboard of @host and so with its clock. */
bool admin_reserve(struct host *host, uint32_t worker);
/* Stops the other generator first. */
bool admin_unreserve(struct host *host, uint32_t worker);
/* @apply is change_delay, change_undelay, or change_unreserve as people used it for a delay. */
bool admin_delay(struct host *host, change_fn *apply, uint32_t first, uint32_t last,
		 int64_t floor_ms, bool after_id);
bool admin_undelay(struct host *host, uint32_t worker);
/* @id_ms is for --after-id, or CHANGE_NO_FLOOR. A floor that the docs ask for takes its place. */
bool admin_repair_after(struct host *host, uint32_t worker, int64_t id_ms);
#define admin_repair(host, worker) admin_repair_after(host, worker, CHANGE_NO_FLOOR)
/* What migrate does to one slot. It may be killed at any point. True if the slot has moved. */
bool admin_migrate(struct host *host, uint32_t worker);
/* A round of migrate --watch. True once it has finished. */
bool admin_migrate_all(struct host *host);
/* Does what the daemon's log asks for. */
void admin_attend(struct host *host);

/* store.c */
void sim_store_call(struct host *host);
void sim_store_delay_write(struct host *host);
void sim_store_write_later(struct world *world, struct late_write write);
void sim_store_land(struct world *world, struct late_write *write);
/* With @legible, the state and the tenure can still be read. */
void sim_store_damage(struct world *world, enum sim_store store, uint32_t worker, bool legible);
/* Writes behind everybody's back. */
void sim_store_put(struct world *world, enum sim_store store, uint32_t worker,
		   const struct record *record);
/* Of HOME. Versions come again after a restore. */
void sim_store_back_up(struct world *world);
void sim_store_restore(struct world *world);
void sim_store_crash(struct world *world, int64_t down_ms);

/* recovery.c. Call it often for a host with a right clock: it must not go without ids for long. */
void recovery_check(struct host *host);

#endif /* SIM_H */
