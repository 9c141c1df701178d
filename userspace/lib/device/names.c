// SPDX-License-Identifier: MIT
/* Words for states and errors. */
#include <errno.h>
#include <string.h>

#include "core/state.h"
#include "libsnowflake.h"
#include "programs/fault.h"

const char *snowflake_state_name(unsigned int state)
{
	return state < SF_STATES ? sf_state_name(state) : "unknown";
}

const char *snowflake_strerror(int err)
{
	int code = err < 0 ? (int)-(unsigned int)err : err;
	bool in_file = snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_SHM;
	const char *text;
	char buffer[32];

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
		if (in_file)
			return "the generator's file has not been set up";
		return "the snowflake module is not loaded, or its device node is missing; for development, set SNOWFLAKE_DEVICE=local";
	case ENOTTY:
		return in_file ? "not a snowflake generator's file" :
				 "not the binary snowflake device";
	case EUCLEAN:
		return "the generator's file is truncated or damaged; remove it, and set it up again";
	case EIDRM:
		return "the generator's file has been removed, moved or covered by a mount";
	case EPROTO:
		return "the generator's file has a newer format than this libsnowflake";
	case EMEDIUMTYPE:
		return "the source has another layout than SNOWFLAKE_LAYOUT, or than it had when opened";
	case EEXIST:
		return "SNOWFLAKE_DEVICE=local is for development, and this host has /dev/snowflake";
	case EPROTONOSUPPORT:
		return NO_HTTP "; " NO_HTTP_REMEDY;
	case EBUSY:
		return "another process has the device open for writing";
	case EBADF:
		return "the handle was not opened with SNOWFLAKE_ADMIN";
	case ECANCELED:
		return "the grant changed after it was read";
	case EDOM:
		return "the dc or worker does not fit the layout";
	default:
		/* glibc uses the buffer only for a code that it does not know. */
		text = strerror_r(code, buffer, sizeof(buffer));
		return text == buffer ? "unknown error" : text;
	}
}
