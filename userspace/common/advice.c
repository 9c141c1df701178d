// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "advice.h"
#include "holders.h"
#include "snapshot.h"
#include "util.h"

#define SET "snowflakectl set --dc N --worker N"
/* Longer than this, waiting for the clock is an outage. */
#define PATIENCE_MS 60000

static void explain_missing(int err, const char *path, struct advice *advice)
{
	const char *chosen = secure_getenv("SNOWFLAKE_DEVICE");

	if (access("/sys/class/snowflake/snowflake", F_OK)) {
		advise(advice, problem, "cannot open %s: the snowflake module is not loaded", path);
		advise(advice, remedy, "run 'modprobe snowflake' as root%s",
		       chosen && *chosen ? ", and check SNOWFLAKE_DEVICE" : "");
		return;
	}
	advise(advice, problem, "the module is loaded, but %s %s", path,
	       err == -ENOENT ? "does not exist" : "has a stale device number");
	advise(advice, remedy, "%s",
	       chosen && *chosen ?
		       "check SNOWFLAKE_DEVICE" :
		       "pass the device to this container, or mknod it with the numbers in /sys/class/snowflake/snowflake/dev");
}

static void explain_busy(const char *path, struct advice *advice)
{
	struct holder writer;
	size_t hidden;

	if (find_holders(&writer, 1, &hidden) && writer.writes)
		advise(advice, problem, "%s is busy: %s (pid %d) has it open for writing", path,
		       writer.name, writer.pid);
	else
		advise(advice, problem, "%s is busy: another process has it open for writing",
		       path);
	advise(advice, remedy,
	       "stop that process first; to change the slot of a running snowflaked, use 'snowflaked move'");
}

void explain_open(int err, unsigned int flags, struct advice *advice)
{
	const char *path = snowflake_device_path();

	switch (-err) {
	case ENOENT:
	case ENXIO:
	case ENODEV:
		explain_missing(err, path, advice);
		break;
	case EACCES:
	case EPERM:
		advise(advice, problem, "no permission to %s %s",
		       flags & SNOWFLAKE_ADMIN ? "change the grant of" : "read", path);
		advise(advice, remedy, "%s",
		       flags & SNOWFLAKE_ADMIN ?
			       "run this as root on the host, with CAP_SYS_ADMIN" :
			       "give the node mode 0644, and allow the device in this container or unit");
		break;
	case EBUSY:
		explain_busy(path, advice);
		break;
	case ENOTTY:
	case EISDIR:
		advise(advice, problem, "%s is not the binary snowflake device", path);
		advise(advice, remedy,
		       "check SNOWFLAKE_DEVICE, or remove the file and load the module again");
		break;
	default:
		advise(advice, problem, "cannot open %s: %s", path, strerror(-err));
		advise(advice, remedy, "check the path, and SNOWFLAKE_DEVICE if it is set");
	}
}

static void explain_behind(const struct snowflake_info *info, struct advice *advice)
{
	int64_t behind = info->resume_ms - info->now_ms;
	bool rolled_back = info->last_ms > info->now_ms && info->last_ms + 1 >= info->not_before_ms;
	const char *remedy;

	advise(advice, problem, "the clock is %s behind %s; ids resume at %s",
	       DURATION_TEXT(behind), rolled_back ? "the newest id" : "the start of the grant",
	       TIME_TEXT(info->resume_ms));
	if (behind <= info->max_wait_ms)
		remedy = "none is needed: reads wait this out";
	else if (behind <= PATIENCE_MS)
		remedy = "wait; if this recurs, have the time service slew the clock, not step it";
	else if (!rolled_back)
		remedy =
			"correct the clock if it is wrong, else wait: this slot may have issued ids up to then";
	else if (grant_is_leased(info))
		remedy =
			"correct the clock if it is wrong; if it was fast before, go to another slot with 'snowflaked move'";
	else
		remedy =
			"correct the clock if it is wrong; if it was fast before, move to an unused slot with '" SET
			" --rewind'";
	advise(advice, remedy, "%s", remedy);
}

static void explain_range(const struct snowflake_info *info, struct advice *advice)
{
	bool early = info->now_ms < info->epoch_ms;

	advise(advice, problem, "the clock reads %s, %s, %s", TIME_TEXT(info->now_ms),
	       early ? "before the epoch" : "past the end of the time field",
	       TIME_TEXT(early ? info->epoch_ms : info->end_ms));
	advise(advice, remedy, "correct the clock; if it is right, the module needs %s",
	       early ? "an earlier epoch_ms" : "a layout with more time_bits");
}

void explain_state(const struct snowflake_info *info, struct advice *advice)
{
	*advice = (struct advice){ 0 };
	switch (info->state) {
	case SNOWFLAKE_STATE_READY:
		break;
	case SNOWFLAKE_STATE_CLONED:
		advise(advice, problem, "%s", snowflake_strerror(ESTALE));
		advise(advice, remedy,
		       "give this copy a slot of its own with '" SET "', or see snowflaked's log");
		break;
	case SNOWFLAKE_STATE_UNCONFIGURED:
		advise(advice, problem, "%s", snowflake_strerror(ENODATA));
		advise(advice, remedy,
		       "start snowflaked, or run '" SET "' with a slot that no other host uses");
		break;
	case SNOWFLAKE_STATE_OUT_OF_RANGE:
		explain_range(info, advice);
		break;
	case SNOWFLAKE_STATE_EXPIRED:
		advise(advice, problem, "the grant expired %s ago, at %s",
		       DURATION_TEXT(info->now_ms - info->not_after_ms),
		       TIME_TEXT(info->not_after_ms));
		advise(advice, remedy,
		       "check that snowflaked runs and reaches its store; after a rightful jump of the clock, run 'snowflaked confirm-clock'");
		break;
	case SNOWFLAKE_STATE_CLOCK_BEHIND:
		explain_behind(info, advice);
		break;
	default:
		advise(advice, problem, "the module is in state %u, which is new", info->state);
		advise(advice, remedy, "read the kernel log, and upgrade snowflakectl");
	}
}
