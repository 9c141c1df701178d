// SPDX-License-Identifier: MIT
/* Words for states and errors. */
#include <errno.h>
#include <string.h>

#include "libsnowflake.h"

const char *snowflake_state_name(unsigned int state)
{
	static const char *const names[] = {
		[SNOWFLAKE_STATE_READY] = "ready",
		[SNOWFLAKE_STATE_CLONED] = "cloned",
		[SNOWFLAKE_STATE_UNCONFIGURED] = "unconfigured",
		[SNOWFLAKE_STATE_OUT_OF_RANGE] = "out_of_range",
		[SNOWFLAKE_STATE_EXPIRED] = "expired",
		[SNOWFLAKE_STATE_CLOCK_BEHIND] = "clock_behind",
	};

	return state < sizeof(names) / sizeof(*names) ? names[state] : "unknown";
}

const char *snowflake_strerror(int err)
{
	int code = err < 0 ? (int)-(unsigned int)err : err;
	const char *text;

	switch (code) {
	case ESTALE:
		return "the VM was cloned or restored, so its worker id may be in use elsewhere";
	case ENODATA:
		return "no worker id is set";
	case ERANGE:
		return "the clock is outside the range of the time field";
	case EKEYEXPIRED:
		return "the grant has expired";
	case ETIME:
		return "the clock is behind the newest id or the start of the grant";
	case EAGAIN:
		return "no id is available without waiting";
	case ENOENT:
	case ENXIO:
	case ENODEV:
		return "the snowflake module is not loaded, or its device node is missing";
	case ENOTTY:
		return "not the binary snowflake device";
	case EBUSY:
		return "another process has the device open for writing";
	case EBADF:
		return "the handle was not opened with SNOWFLAKE_ADMIN";
	case ECANCELED:
		return "the grant changed after it was read";
	case EDOM:
		return "the dc or worker does not fit the layout";
	default:
		text = strerrordesc_np(code);
		return text ? text : "unknown error";
	}
}
