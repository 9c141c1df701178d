// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "actions.h"
#include "base/clock.h"
#include "common/log.h"
#include "common/snapshot.h"
#include "daemon/identity.h"
#include "daemon/setup.h"

struct snowflake *actions_open(struct snowflake_info *info)
{
	bool is_module = snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_DEVICE;
	struct snowflake_cause cause;
	struct snowflake *device;
	int err = snowflake_open_source(&device, NULL, SNOWFLAKE_ADMIN, &cause);

	if (is_module && is_missing(err))
		return NULL;
	if (err == -EBUSY)
		die("%s is open for writing elsewhere: is another snowflaked running?",
		    snowflake_device_path());
	if (err && (!is_module || err == -EINVAL || err == -EMEDIUMTYPE))
		die("%s", cause.text);
	if (err)
		die("cannot open %s for writing: %s", snowflake_device_path(),
		    snowflake_strerror(err));
	*info = must_get_info(device);
	if (info->dc_bits + info->worker_bits > RECORD_SLOT_BITS)
		die("the module has %d bits of dc and worker, and a store holds at most %d",
		    info->dc_bits + info->worker_bits, RECORD_SLOT_BITS);
	return device;
}

static void log_for_lease(const struct lease *lease, int priority, const char *text)
{
	log_line(priority, "dc %u worker %s, store %s: %s", lease->shown.dc,
		 lease->shown.worker == LEASE_AUTO ? "auto" : TEXT("%u", lease->shown.worker),
		 store_name(store), text);
}

void actions_start(struct lease *lease, const struct snowflake_info *info, struct slot slot,
		   bool release_only)
{
	struct lease_settings settings = {
		.slot = slot,
		.host = config.hostname,
		.window_ms = config.window,
		.max_clock_jump_ms = config.max_clock_jump,
		.switch_when_behind = config.on_clock_behind,
		.shared_store = !store_directory(store),
		.release_only = release_only,
		.log = log_for_lease,
	};

	snprintf(settings.store_id, STORE_ID_SIZE, "%s", config.store_id ?: "");
	if (record_is_delay(config.hostname))
		die("hostname must not end in '%s' or '%s', which mark a delay", RECORD_DELAYED,
		    RECORD_ISSUED);
	if (lease_init(lease, &settings, info->worker_bits))
		die("out of memory");
}

enum lease_action actions_step(struct lease *lease, struct snowflake *device)
{
	struct lease_io *io = &lease->io;
	enum lease_action action;

	/* From the kernel each time, since a generator of our own would be cloned with the VM. */
	if (getrandom(&io->random, sizeof(io->random), 0) != sizeof(io->random))
		die("cannot get random bytes: %s", strerror(errno));
	io->now_ms = snowflake_now_ms();
	io->uptime_ms = boottime_ms();

	action = lease_step(lease);
	switch (action) {
	case LEASE_INFO:
		io->err = snowflake_get_info(device, &io->info, sizeof(io->info));
		break;
	case LEASE_SET:
		io->err = snowflake_set_grant(device, &io->set, sizeof(io->set));
		break;
	case LEASE_EXTEND:
		io->err = snowflake_extend_grant(device, &io->extend, sizeof(io->extend));
		break;
	case LEASE_REVOKE:
		io->err = snowflake_revoke_grant(device, &io->revoke, sizeof(io->revoke));
		break;
	case LEASE_HEADER:
		io->result =
			store_header(store, &io->header) ?:
				identity_read(store, !*lease->settings.store_id, &io->identity);
		break;
	case LEASE_LIST:
		io->result = store_list(store, io->slot.dc, lease_visit, lease);
		break;
	case LEASE_GET:
		io->result = store_get(store, io->slot, &io->record, &io->version);
		break;
	case LEASE_SWAP:
		io->result = store_swap(store, io->slot, &io->replaced, &io->record, &io->version);
		break;
	case LEASE_MEMO:
		io->result = store_raise_memo(
			store, &(struct store_memo){ io->header, lease->settings.window_ms });
		break;
	case LEASE_SLEEP:
	case LEASE_DONE:
	case LEASE_FAILED:
		break;
	}
	io->cause = store_message(store);
	return action;
}

bool actions_release(struct snowflake *device)
{
	struct snowflake_info info = must_get_info(device);
	enum lease_action action;
	struct lease lease;

	if (!has_grant(&info)) {
		log_line(LOG_INFO, "there is no grant to release");
		return true;
	}
	actions_start(&lease, &info, (struct slot){ info.dc, info.worker }, true);
	do {
		action = actions_step(&lease, device);
		if (action == LEASE_SLEEP)
			poll(NULL, 0, max64(lease.io.wake_ms - boottime_ms(), 0));
	} while (action != LEASE_DONE && action != LEASE_FAILED);
	lease_destroy(&lease);

	if (action == LEASE_FAILED)
		log_line(LOG_ERR,
			 "the slot was not released, and is free once its window has ended");
	return action == LEASE_DONE;
}
