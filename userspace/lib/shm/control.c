// SPDX-License-Identifier: MIT
/* Info, stats and the grant calls on a shared file. */
#include "core/grant.h"
#include "core/request.h"
#include "core/state.h"
#include "generator.h"

/* A step that runs again needs the input as it was. */
struct call {
	unsigned int request;
	union sf_arg in, out;
};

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

/*
 * An sf_remember_fn. It works outside the commit, which is harmless if that
 * fails: the value is true, and only grows.
 */
static s64 remember_slot(void *file, u32 dc, u32 worker, s64 ms)
{
	struct shm_slot *slot = find_slot(file, dc, worker);
	s64 known;

	if (!slot)
		return -ENOMEM;
	known = slot->last_ms;
	while (known < ms && !atomic_compare_exchange_strong(&slot->last_ms, &known, ms))
		;
	return sf_max(known, ms);
}

static int serve(const struct shm_view *view, void *arg)
{
	struct call *call = arg;

	call->out = call->in;
	switch (_IOC_NR(call->request)) {
	case _IOC_NR(SNOWFLAKE_IOC_INFO):
		sf_core_info(view->core, sf_ns_to_ms(view->now_ns), &call->out.info);
		return 0;
	case _IOC_NR(SNOWFLAKE_IOC_STATS):
		sf_core_stats(view->core, &call->out.stats);
		return 0;
	case _IOC_NR(SNOWFLAKE_IOC_SET):
		return sf_core_set(view->core, &call->out.set, remember_slot, view->file);
	case _IOC_NR(SNOWFLAKE_IOC_EXTEND):
		return sf_core_extend(view->core, &call->out.extend);
	case _IOC_NR(SNOWFLAKE_IOC_REVOKE):
		return sf_core_revoke(view->core, &call->out.revoke);
	}
	return -ENOTTY;
}

int snowflake_shm_control(struct shm_generator *generator, unsigned int request, void *arg)
{
	int err = sf_request_size(request);
	size_t size = _IOC_SIZE(request), known = sf_min(size, err);
	struct call call = { .request = request };

	if (err < 0)
		return err;
	if (_IOC_DIR(request) & _IOC_WRITE && generator->role != SHM_ADMIN)
		return -EBADF;
	if (!arg)
		return -EFAULT;

	if (_IOC_DIR(request) & _IOC_WRITE) {
		for (size_t i = known; i < size; i++)
			if (((const char *)arg)[i])
				return -EINVAL;
		memcpy(&call.in, arg, known);
		err = snowflake_generator_change(generator, serve, &call);
	} else {
		err = snowflake_generator_look(generator, serve, &call);
	}
	if (!err && _IOC_DIR(request) & _IOC_READ)
		memset(mempcpy(arg, &call.out, known), 0, size - known);
	return err;
}
