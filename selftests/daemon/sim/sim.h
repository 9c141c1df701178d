/* SPDX-License-Identifier: MIT */
/*
 * A fleet in one process: the real lease machine and generator on each host, one
 * store, and a queue of events in virtual time. Every choice comes from the
 * seed, so a run can be repeated exactly.
 */
#ifndef SIM_H
#define SIM_H

#include "core/core.h"
#include "daemon/lease/lease.h"

#define SIM_EPOCH_MS 1288834974657LL
/* True time when a world begins, which is also its store's floor. */
#define SIM_START_MS 1800000000000LL
#define SIM_DC	     1
#define SIM_LOG_SIZE 8192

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
	bool powered, running;
	bool reboot_after_release;
	int64_t skew_ms; /* its wall clock less true time */
	int64_t booted_at_ms, paused_until_ms; /* true times */
	struct module module;
	struct lease lease;
	enum lease_action action; /* what the machine last asked for */
	bool performed;
	uint32_t ticket; /* an event with an older one is void */
	unsigned int failed_exits;
	char *log; /* the latest lines, if the world keeps them */
};

/* What a module was allowed to issue. */
struct window {
	int64_t start_ms, end_ms;
	uint8_t token[SNOWFLAKE_TOKEN_SIZE];
	char host[24];
};

struct stored {
	struct record record;
	uint64_t version;
};

struct sim_slot {
	struct stored visible, durable;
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

struct late_write {
	uint32_t worker;
	struct stored stored;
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
	uint64_t last_version;
	struct host *hosts;
	size_t host_count, host_room;
	struct event *events;
	size_t event_count, event_room;
	uint64_t event_order;

	int64_t store_down_until_ms;
	enum store_result damage; /* what every call to the store gives, unless STORE_OK */
	enum write_fate next_write; /* for one write */
	unsigned int bad_calls_in_100;
	bool supervised; /* a daemon that exits is started again */
	bool keep_logs, print_logs;
	bool promise_void; /* after an unannounced clone or a loss of data, windows may overlap */
	/* Called before each step and each action, where faults do the most harm. */
	void (*interfere)(struct host *host);
	void *context;

	struct {
		uint64_t reads, writes, grants, adoptions, twins, fences, late_writes_landed;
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

/* windows.c. These follow a change of the host's grant. */
void window_open(struct host *host);
void window_extend(struct host *host);
/* The grant of @before now ends at @end_ms, or after its last id if that is later. */
void window_cut(struct host *host, const struct sf_core *before, int64_t end_ms);
void window_check_id(struct host *host, int64_t ms);

/* store.c */
void sim_store_call(struct host *host);
void sim_store_delay_write(struct host *host);
void sim_store_land(struct world *world, struct late_write *write);
void sim_store_crash(struct world *world, int64_t down_ms);

#endif /* SIM_H */
