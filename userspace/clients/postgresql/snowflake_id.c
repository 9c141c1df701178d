// SPDX-License-Identifier: MIT
/* The PostgreSQL extension's functions that need the host's source of ids. */
#include "postgres.h"

#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "parser/parse_func.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include <libsnowflake.h>

#if PG_VERSION_NUM < 140000
#error "snowflake_id needs PostgreSQL 14 or later"
#endif

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(pg_snowflake_id);
PG_FUNCTION_INFO_V1(pg_snowflake_ids);
PG_FUNCTION_INFO_V1(pg_snowflake_host_layout);

/* The backend's handle. It never sleeps in the library, so that a wait can be cancelled. */
static struct snowflake *source;
static bool layout_checked;
/* The newest id that this session has been given. */
static uint64_t newest;

/* The function that changed may be snowflake_layout(). */
static void function_changed(Datum arg pg_attribute_unused(), int cache pg_attribute_unused(),
			     uint32 hash pg_attribute_unused())
{
	layout_checked = false;
}

#if PG_VERSION_NUM < 160000
void _PG_init(void);
#endif

void _PG_init(void)
{
	CacheRegisterSyscacheCallback(PROCOID, function_changed, 0);
}

static int open_source(struct snowflake_cause *cause)
{
	int err;

	if (source)
		return 0;
	err = snowflake_open_source(&source, NULL, SNOWFLAKE_NONBLOCK, cause);
	if (!err)
		ReserveExternalFD();
	return err;
}

static char *spell_layout(int time, int dc, int worker, int sequence, int64 epoch_ms)
{
	return psprintf("%d,%d,%d,%d@" INT64_FORMAT, time, dc, worker, sequence, epoch_ms);
}

static void refuse(int err)
{
	static const int errors[] = {
		[SNOWFLAKE_STATE_CLONED] = -ESTALE,	  [SNOWFLAKE_STATE_UNCONFIGURED] = -ENODATA,
		[SNOWFLAKE_STATE_OUT_OF_RANGE] = -ERANGE, [SNOWFLAKE_STATE_EXPIRED] = -EKEYEXPIRED,
		[SNOWFLAKE_STATE_CLOCK_BEHIND] = -ETIME,
	};
	const char *state = "unavailable";
	struct snowflake_info info;
	int64 behind_ms = 0;

	for (unsigned int i = 0; i < lengthof(errors); i++)
		if (errors[i] == err)
			state = snowflake_state_name(i);
	if (err == -ETIME && !snowflake_get_info(source, &info, sizeof(info)))
		behind_ms = info.resume_ms - info.now_ms;
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("no id: %s", state), errdetail("%s", snowflake_strerror(err)),
		behind_ms > 0 ? errhint("Retry in " INT64_FORMAT " ms.", behind_ms) :
				errhint("Run \"snowflakectl status\" on the server's host."));
}

static char *source_layout(void)
{
	struct snowflake_info info;
	int err = snowflake_get_info(source, &info, sizeof(info));

	if (err)
		refuse(err);
	return spell_layout(info.time_bits, info.dc_bits, info.worker_bits, info.seq_bits,
			    info.epoch_ms);
}

/* Ids of another layout could equal those that the database already holds. */
static void check_layout(Oid caller)
{
	char *schema = get_namespace_name(get_func_namespace(caller));
	List *name = list_make2(makeString(schema), makeString("snowflake_layout"));
	Oid function = LookupFuncName(name, 0, NULL, false);
	char *ours = TextDatumGetCString(OidFunctionCall0(function));
	char *hosts = source_layout();
	char *to = ours;

	for (const char *from = ours; *from; from++)
		if (*from > ' ')
			*to++ = *from;
	*to = '\0';
	if (strcmp(ours, hosts) == 0)
		return;

	/* An open device would keep the module from being loaded with the right layout. */
	snowflake_close(source);
	source = NULL;
	ReleaseExternalFD();
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("no id: the host has the layout %s, and the database %s", hosts, ours),
		errhint("If the host is right, run: CREATE OR REPLACE FUNCTION %s.snowflake_layout() RETURNS text IMMUTABLE PARALLEL SAFE RETURN '%s'",
			quote_identifier(schema), hosts));
}

static void prepare(Oid caller)
{
	struct snowflake_cause cause;

	if (open_source(&cause))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("no id: unavailable"), errdetail("%s", cause.text));
	check_layout(caller);
	layout_checked = true;
}

/* Between 1 and @count ids, for the SQL function @caller. Returns how many. */
static size_t take(Oid caller, uint64_t *ids, size_t count)
{
	size_t filled;
	int err;

	if (unlikely(!layout_checked))
		prepare(caller);
	while ((err = snowflake_fill_some(source, ids, count, &filled)) == -EAGAIN) {
		WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_EXIT_ON_PM_DEATH,
				  snowflake_fd(source), -1, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	if (err)
		refuse(err);
	return filled;
}

Datum pg_snowflake_id(PG_FUNCTION_ARGS)
{
	uint64_t id;

	take(fcinfo->flinfo->fn_oid, &id, 1);
	newest = id;
	PG_RETURN_INT64(id);
}

struct batch {
	size_t next, end;
	uint64_t ids[256];
};

Datum pg_snowflake_ids(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;
	struct batch *batch;

	if (SRF_IS_FIRSTCALL()) {
		if (PG_GETARG_INT64(0) < 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the number of ids cannot be negative"));
		call = SRF_FIRSTCALL_INIT();
		call->max_calls = PG_GETARG_INT64(0);
		call->user_fctx =
			MemoryContextAllocZero(call->multi_call_memory_ctx, sizeof(*batch));
	}
	call = SRF_PERCALL_SETUP();
	batch = call->user_fctx;
	if (call->call_cntr == call->max_calls)
		SRF_RETURN_DONE(call);
	/* Another call may overtake the batch. Asking for twice what was used keeps the waste small. */
	if (batch->next == batch->end || batch->ids[batch->next] < newest) {
		size_t size = Min(Max(2 * batch->next, 1), lengthof(batch->ids));

		batch->end = take(fcinfo->flinfo->fn_oid, batch->ids,
				  Min(call->max_calls - call->call_cntr, size));
		batch->next = 0;
	}
	newest = batch->ids[batch->next++];
	SRF_RETURN_NEXT(call, Int64GetDatum(newest));
}

/* SNOWFLAKE_LAYOUT, for a host that has no source. */
static char *named_layout(const char *text)
{
	const struct snowflake_field *field;
	struct snowflake_layout layout;
	struct snowflake_cause cause;
	unsigned int last;

	if (snowflake_parse_layout(text, &layout, &cause))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("SNOWFLAKE_LAYOUT: %s", cause.text));
	field = layout.fields;
	last = layout.field_count - 1;
	if (layout.tick_ms != 1 || last > 3 || field[last].role != SNOWFLAKE_ROLE_SEQUENCE ||
	    field[0].role != SNOWFLAKE_ROLE_TIME)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("SNOWFLAKE_LAYOUT: no source of ids can have the layout %s",
			       layout.name));
	return spell_layout(field[0].bits, last == 3 ? field[1].bits : 0,
			    last >= 2 ? field[last - 1].bits : 0, field[last].bits,
			    layout.epoch_ms);
}

Datum pg_snowflake_host_layout(PG_FUNCTION_ARGS)
{
	const char *named = getenv("SNOWFLAKE_LAYOUT");
	struct snowflake_cause cause;

	if (!open_source(&cause))
		PG_RETURN_TEXT_P(cstring_to_text(source_layout()));
	if (!named || !*named) {
		named = "twitter";
		ereport(WARNING,
			errmsg("this host has no source of ids; assuming Twitter's layout"),
			errdetail("%s", cause.text),
			errhint("For another layout, set SNOWFLAKE_LAYOUT in the server's environment. A dump brings its own."));
	}
	PG_RETURN_TEXT_P(cstring_to_text(named_layout(named)));
}
