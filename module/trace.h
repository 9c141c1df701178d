/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM snowflake

#if !defined(_SNOWFLAKE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _SNOWFLAKE_TRACE_H

#include <linux/tracepoint.h>

#include "generator.h"

#define SF_TRACE_NAME_SIZE 16

/* clang-format off */
TRACE_EVENT(snowflake_state,
	    TP_PROTO(const char *state, int dc, int worker, s64 last_ms, s64 now_ms),
	    TP_ARGS(state, dc, worker, last_ms, now_ms),
	    TP_STRUCT__entry(__array(char, state, SF_TRACE_NAME_SIZE)
			     __field(int, dc)
			     __field(int, worker)
			     __field(s64, last_ms)
			     __field(s64, now_ms)),
	    TP_fast_assign(strscpy_pad(__entry->state, state, SF_TRACE_NAME_SIZE);
			   __entry->dc = dc;
			   __entry->worker = worker;
			   __entry->last_ms = last_ms;
			   __entry->now_ms = now_ms;),
	    TP_printk("state=%s dc=%d worker=%d last_ms=%lld now_ms=%lld", __entry->state,
		      __entry->dc, __entry->worker, __entry->last_ms, __entry->now_ms));

TRACE_EVENT(snowflake_grant,
	    TP_PROTO(const char *op, const struct sf_generator *gen),
	    TP_ARGS(op, gen),
	    TP_STRUCT__entry(__array(char, op, SF_TRACE_NAME_SIZE)
			     __field(int, dc)
			     __field(int, worker)
			     __field(s64, not_before_ms)
			     __field(s64, not_after_ms)),
	    TP_fast_assign(strscpy_pad(__entry->op, op, SF_TRACE_NAME_SIZE);
			   __entry->dc = gen->had_grant ? gen->core.dc : -1;
			   __entry->worker = gen->had_grant ? gen->core.worker : -1;
			   __entry->not_before_ms = gen->core.not_before_ms;
			   __entry->not_after_ms = gen->core.not_after_ms;),
	    TP_printk("op=%s dc=%d worker=%d not_before_ms=%lld not_after_ms=%lld", __entry->op,
		      __entry->dc, __entry->worker, __entry->not_before_ms,
		      __entry->not_after_ms));

TRACE_EVENT(snowflake_wait,
	    TP_PROTO(bool behind, u64 slept_ns),
	    TP_ARGS(behind, slept_ns),
	    TP_STRUCT__entry(__field(bool, behind)
			     __field(u64, slept_ns)),
	    TP_fast_assign(__entry->behind = behind;
			   __entry->slept_ns = slept_ns;),
	    TP_printk("for=%s slept_ns=%llu", __entry->behind ? "clock" : "sequence",
		      __entry->slept_ns));
/* clang-format on */

#endif /* _SNOWFLAKE_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
