// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "advice.h"
#include "core/layout.h"
#include "holders.h"
#include "log.h"
#include "snapshot.h"
#include "util.h"

#define BUSY_REMEDY \
	"stop that process first; to change the slot of a running snowflaked, use 'snowflaked move'"
#define SET "snowflakectl set --dc N --worker N"
/* Longer than this, waiting for the clock is an outage. */
#define PATIENCE_MS 60000

static void explain_missing(int err, const char *path, struct advice *advice)
{
	const char *chosen = secure_getenv("SNOWFLAKE_DEVICE");

	if (access("/sys/class/snowflake/snowflake", F_OK)) {
		advise(advice, problem, "cannot open %s: the snowflake module is not loaded", path);
		advise(advice, remedy,
		       "run 'modprobe snowflake' as root%s; for development, set SNOWFLAKE_DEVICE=local",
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
	advise(advice, remedy, BUSY_REMEDY);
}

/* Only the library knows what is wrong with a file or a variable, so this opens it again. */
static void explain_source(int err, unsigned int flags, struct advice *advice)
{
	struct snowflake_cause cause;
	struct snowflake *sf;
	char *remedy;

	if (!snowflake_open_source(&sf, NULL, flags, &cause))
		snprintf(cause.text, sizeof(cause.text), "%s", snowflake_strerror(err));
	snowflake_close(sf);
	remedy = strstr(cause.text, "; ");
	if (remedy)
		*remedy = '\0';
	advise(advice, problem, "%s", cause.text);
	if (remedy)
		advise(advice, remedy, "%s", remedy + 2);
	else if (err == -EBUSY)
		advise(advice, remedy, BUSY_REMEDY);
	else
		advise(advice, remedy, "check SNOWFLAKE_%s",
		       err == -EMEDIUMTYPE ? "LAYOUT" : "DEVICE");
}

void explain_open(int err, unsigned int flags, struct advice *advice)
{
	const char *path = snowflake_device_path();

	if (snowflake_source_kind(NULL) != SNOWFLAKE_SOURCE_DEVICE || err == -EMEDIUMTYPE ||
	    err == -EINVAL) {
		explain_source(err, flags, advice);
		return;
	}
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

struct snowflake *must_open(unsigned int flags)
{
	struct advice advice;
	struct snowflake *sf;
	int err = snowflake_open(&sf, flags);

	if (!err)
		return sf;
	explain_open(err, flags, &advice);
	die("%s; %s", advice.problem, advice.remedy);
}

static bool is_rolled_back(const struct snowflake_info *info)
{
	return info->last_ms > info->now_ms && info->last_ms + 1 >= info->not_before_ms;
}

static void explain_behind(const struct snowflake_info *info, struct advice *advice)
{
	int64_t behind = info->resume_ms - info->now_ms;
	bool rolled_back = is_rolled_back(info);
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
	advise(advice, remedy, "correct the clock; if it is right, the layout needs %s",
	       early ? "an earlier epoch_ms" : "more time_bits");
}

/* Whether the state comes from the grant, which snowflaked sets, and not from the clock. */
static bool is_up_to_daemon(const struct snowflake_info *info)
{
	if (info->state == SNOWFLAKE_STATE_CLOCK_BEHIND)
		return !is_rolled_back(info);
	return info->state != SNOWFLAKE_STATE_READY && info->state != SNOWFLAKE_STATE_OUT_OF_RANGE;
}

static void quote_daemon(const char *note, struct advice *advice)
{
	advise(advice, problem, "snowflaked says: %s", note);
	advise(advice, remedy, "do as it says; its log has more");
}

void explain_state(const struct snowflake_info *info, struct advice *advice)
{
	char note[NOTE_SIZE];
	bool daemon_runs = is_up_to_daemon(info) && note_read(note);

	*advice = (struct advice){ 0 };
	if (daemon_runs && *note) {
		quote_daemon(note, advice);
		return;
	}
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
	if (daemon_runs && info->state != SNOWFLAKE_STATE_CLOCK_BEHIND)
		advise(advice, remedy, "snowflaked is running; if this lasts, see its log");
}

size_t explain_warnings(const struct snowflake_info *info, struct advice warnings[MAX_WARNINGS])
{
	struct advice *next = warnings;
	char note[NOTE_SIZE];

	if (snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_LOCAL) {
		advise(next, problem,
		       "the source 'local' is for development: its ids are unique only among this user's processes on this machine");
		advise(next, remedy, "in production, unset SNOWFLAKE_DEVICE or make it shm:PATH");
		next++;
	}
	if (sf_epoch_looks_like_seconds(info->epoch_ms)) {
		advise(next, problem,
		       "epoch_ms=%lld is in 1970 and looks like seconds; in milliseconds it is %lld000",
		       info->epoch_ms, info->epoch_ms);
		advise(next, remedy,
		       "change it only if no id has been stored yet, since another epoch can repeat ids");
		next++;
	}
	if (ahead_ms(info)) {
		advise(next, problem,
		       "the clock was set back, and ids are %s ahead of it, as max_ahead_ms=%u allows",
		       DURATION_TEXT(ahead_ms(info)), info->max_ahead_ms);
		advise(next, remedy,
		       "none is needed: the clock catches up; if this recurs, find what steps it");
		next++;
	}
	if (!is_up_to_daemon(info) && note_read(note) && *note)
		quote_daemon(note, next++);
	return (size_t)(next - warnings);
}
