// SPDX-License-Identifier: MIT
/* Info, stats and the grant calls on a shared file. */
#include "control.h"
#include "core/grant.h"
#include "core/state.h"

union argument {
	struct snowflake_info info;
	struct snowflake_stats stats;
	struct snowflake_set set;
	struct snowflake_extend extend;
	struct snowflake_revoke revoke;
};

/* A step that runs again needs the input as it was. */
struct call {
	union argument in, out;
};

static int get_info(const struct shm_view *view, void *arg)
{
	sf_core_info(view->core, sf_ns_to_ms(view->now_ns), &((struct call *)arg)->out.info);
	return 0;
}

static int get_stats(const struct shm_view *view, void *arg)
{
	sf_core_stats(view->core, &((struct call *)arg)->out.stats);
	return 0;
}

/* The slot's entry, which is added if need be; NULL if the table is full. */
static struct shm_slot *find_slot(struct shm_file *file, u32 dc, u32 worker)
{
	u64 key = ((u64)dc << 32 | worker) + 1;

	for (struct shm_slot *slot = file->slots; slot < file->slots + SHM_SLOTS; slot++) {
		u64 found = 0;

		if (atomic_compare_exchange_strong(&slot->key, &found, key) || found == key)
			return slot;
	}
	return NULL;
}

/* This is outside the commit, and harmless if that fails: the value is true, and only grows. */
static void remember_slot(const struct shm_view *view)
{
	const struct sf_core *core = view->core;
	struct shm_slot *slot =
		core->slot_last_ms ? find_slot(view->file, core->dc, core->worker) : NULL;
	s64 known = 0;

	while (slot && known < core->slot_last_ms &&
	       !atomic_compare_exchange_strong(&slot->last_ms, &known, core->slot_last_ms))
		;
}

static int set_grant(const struct shm_view *view, void *arg)
{
	struct call *call = arg;
	int err = sf_core_check_set(&view->core->layout, &call->in.set);
	struct shm_slot *slot;

	if (err)
		return err;
	slot = find_slot(view->file, call->in.set.dc, call->in.set.worker);
	if (!slot)
		return -ENOMEM;
	remember_slot(view);
	call->out = call->in;
	return sf_core_set(view->core, &call->out.set, slot->last_ms);
}

static int extend_grant(const struct shm_view *view, void *arg)
{
	return sf_core_extend(view->core, &((struct call *)arg)->in.extend);
}

static int revoke_grant(const struct shm_view *view, void *arg)
{
	struct call *call = arg;

	call->out = call->in;
	return sf_core_revoke(view->core, &call->out.revoke);
}

static const struct {
	shm_step_fn *step;
	size_t least, size; /* of its struct: in the first release, and now */
} requests[] = {
	[_IOC_NR(SNOWFLAKE_IOC_INFO)] = { get_info, 120, sizeof(struct snowflake_info) },
	[_IOC_NR(SNOWFLAKE_IOC_STATS)] = { get_stats, 80, sizeof(struct snowflake_stats) },
	[_IOC_NR(SNOWFLAKE_IOC_SET)] = { set_grant, 56, sizeof(struct snowflake_set) },
	[_IOC_NR(SNOWFLAKE_IOC_EXTEND)] = { extend_grant, 24, sizeof(struct snowflake_extend) },
	[_IOC_NR(SNOWFLAKE_IOC_REVOKE)] = { revoke_grant, 24, sizeof(struct snowflake_revoke) },
};

int snowflake_shm_control(struct shm_generator *generator, unsigned int request, void *arg)
{
	size_t number = _IOC_NR(request), size = _IOC_SIZE(request);
	size_t known = sf_min(size, requests[number].size);
	struct call call;
	int err;

	if (size < requests[number].least)
		return -EINVAL;
	if (_IOC_DIR(request) & _IOC_WRITE && generator->role != SHM_ADMIN)
		return -EBADF;
	if (!arg)
		return -EFAULT;

	memset(&call, 0, sizeof(call));
	if (_IOC_DIR(request) & _IOC_WRITE) {
		for (size_t i = known; i < size; i++)
			if (((const char *)arg)[i])
				return -EINVAL;
		memcpy(&call.in, arg, known);
		err = snowflake_generator_change(generator, requests[number].step, &call);
	} else {
		err = snowflake_generator_look(generator, requests[number].step, &call);
	}
	if (!err && _IOC_DIR(request) & _IOC_READ)
		memset(mempcpy(arg, &call.out, known), 0, size - known);
	return err;
}
