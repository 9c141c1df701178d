// SPDX-License-Identifier: MIT
/* Info, stats and the grant calls on a shared file. */
#include "core/grant.h"
#include "core/request.h"
#include "core/state.h"
#include "generator.h"
#include "slots.h"

/* A step that runs again needs the input as it was. */
struct call {
	unsigned int request;
	union sf_arg in, out;
	struct shm_ledger *ledger;
	int slot; /* the index of the one that the file had before, or -1 */
};

static int serve(const struct shm_view *view, void *arg)
{
	struct call *call = arg;
	s64 now_ms = sf_ns_to_ms(view->now_ns);

	call->out = call->in;
	call->ledger = view->ledger;
	if (view->ledger)
		call->slot = snowflake_slots_find(view->file, view->core->dc, view->core->worker);
	switch (_IOC_NR(call->request)) {
	case _IOC_NR(SNOWFLAKE_IOC_INFO):
		sf_core_info(view->core, now_ms, &call->out.info);
		return 0;
	case _IOC_NR(SNOWFLAKE_IOC_STATS):
		sf_core_stats(view->core, &call->out.stats);
		return 0;
	case _IOC_NR(SNOWFLAKE_IOC_SET):
		if (view->ledger)
			view->ledger->set_ms = now_ms;
		return sf_core_set(view->core, &call->out.set, snowflake_slots_remember,
				   view->file);
	case _IOC_NR(SNOWFLAKE_IOC_EXTEND):
		return sf_core_extend(view->core, &call->out.extend);
	case _IOC_NR(SNOWFLAKE_IOC_REVOKE):
		return sf_core_revoke(view->core, &call->out.revoke);
	}
	return -ENOTTY;
}

/* After the commit, as ledger.h explains. */
static void count_loans(struct call *call)
{
	s64 end_ms = call->slot < 0 ? 0 : call->ledger->slot_end_ms[call->slot];

	switch (_IOC_NR(call->request)) {
	case _IOC_NR(SNOWFLAKE_IOC_INFO):
		snowflake_ledger_after_info(call->ledger, end_ms, &call->out.info);
		break;
	case _IOC_NR(SNOWFLAKE_IOC_SET):
		snowflake_ledger_after_set(call->ledger, end_ms, &call->out.set);
		break;
	case _IOC_NR(SNOWFLAKE_IOC_REVOKE):
		snowflake_ledger_after_revoke(end_ms, &call->out.revoke);
		break;
	}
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
	if (!err && call.ledger)
		count_loans(&call);
	if (!err && _IOC_DIR(request) & _IOC_READ)
		memset(mempcpy(arg, &call.out, known), 0, size - known);
	return err;
}
