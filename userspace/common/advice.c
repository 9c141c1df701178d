// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "advice.h"
#include "conf.h"
#include "core/layout.h"
#include "holders.h"
#include "log.h"
#include "programs/fault.h"
#include "snapshot.h"
#include "util.h"

#define BUSY_REMEDY \
	"stop that process first; to change the slot of a running snowflaked, use 'snowflaked move'"
#define SET "snowflakectl set --dc N --worker N"
/* Longer than this, waiting for the clock is an outage. */
#define PATIENCE_MS 60000

struct advice advise(const char *problem, const char *remedy)
{
	struct advice advice;

	snprintf(advice.problem, sizeof(advice.problem), "%s", problem);
	snprintf(advice.remedy, sizeof(advice.remedy), "%s", remedy);
	return advice;
}

static struct advice explain_missing(int err, const char *path)
{
	const char *variable = secure_getenv("SNOWFLAKE_DEVICE");
	bool chosen = variable && *variable;
	bool loaded = !access("/sys/class/snowflake/snowflake", F_OK);

	if (!loaded && !chosen && access(CONFIG_PATH, R_OK) && errno == EACCES)
		return advise(
			TEXT("cannot open %s: the snowflake module is not loaded, and " CONFIG_PATH
			     " is unreadable",
			     path),
			"run 'modprobe snowflake' as root; if that file names another device, let all read it, and keep the password in store_password_file");
	if (!loaded)
		return advise(
			TEXT("cannot open %s: the snowflake module is not loaded", path),
			TEXT("run 'modprobe snowflake' as root%s; for development, set SNOWFLAKE_DEVICE=local",
			     chosen ? ", and check SNOWFLAKE_DEVICE" : ""));
	return advise(
		TEXT("the module is loaded, but %s %s", path,
		     err == -ENOENT ? "does not exist" : "has a stale device number"),
		chosen ?
			"check SNOWFLAKE_DEVICE" :
			"pass the device to this container, or mknod it with the numbers in /sys/class/snowflake/snowflake/dev");
}

static struct advice explain_busy(const char *path)
{
	struct holder writer;
	size_t hidden;
	bool known = find_holders(&writer, 1, &hidden) && writer.writes;
	const char *who = known ? TEXT("%s (pid %d)", writer.name, writer.pid) : "another process";

	return advise(TEXT("%s is busy: %s has it open for writing", path, who), BUSY_REMEDY);
}

/* Only the library knows what is wrong with a file or a variable, so this opens it again. */
static struct advice explain_source(int err, unsigned int flags)
{
	struct open_fault fault = { .remedy = NULL };
	const char *problem = fault.problem.text;
	struct snowflake *sf;

	if (!snowflake_open_explained(&sf, NULL, flags, &fault))
		problem = snowflake_strerror(err);
	snowflake_close(sf);
	if (fault.remedy)
		return advise(problem, fault.remedy);
	if (err == -EBUSY)
		return advise(problem, BUSY_REMEDY);
	return advise(problem,
		      TEXT("check SNOWFLAKE_%s", err == -EMEDIUMTYPE ? "LAYOUT" : "DEVICE"));
}

struct advice explain_open(int err, unsigned int flags)
{
	const char *path = snowflake_device_path();

	if (snowflake_source_kind(NULL) != SNOWFLAKE_SOURCE_DEVICE || err == -EMEDIUMTYPE ||
	    err == -EINVAL)
		return explain_source(err, flags);
	if (is_missing(err))
		return explain_missing(err, path);
	if (err == -EBUSY)
		return explain_busy(path);
	if ((err == -EACCES || err == -EPERM) && flags & SNOWFLAKE_ADMIN)
		return advise(TEXT("no permission to change the grant of %s", path),
			      "run this as root on the host, with CAP_SYS_ADMIN");
	if (err == -EACCES || err == -EPERM)
		return advise(
			TEXT("no permission to read %s", path),
			"give the node mode 0644, and allow the device in this container or unit");
	if (err == -ENOTTY || err == -EISDIR)
		return advise(
			TEXT("%s is not the binary snowflake device", path),
			"check SNOWFLAKE_DEVICE, or remove the file and load the module again");
	return advise(TEXT("cannot open %s: %s", path, strerror(-err)),
		      "check the path, and SNOWFLAKE_DEVICE if it is set");
}

struct snowflake *must_open(unsigned int flags)
{
	struct snowflake *sf;
	int err = snowflake_open(&sf, flags);
	struct advice advice;

	if (!err)
		return sf;
	advice = explain_open(err, flags);
	die("%s; %s", advice.problem, advice.remedy);
}

static bool is_rolled_back(const struct snowflake_info *info)
{
	return info->last_ms > info->now_ms && info->last_ms + 1 >= info->not_before_ms;
}

static const char *remedy_for_behind(const struct snowflake_info *info)
{
	if (info->resume_ms - info->now_ms <= info->max_wait_ms)
		return "none is needed: reads wait this out";
	if (info->resume_ms - info->now_ms <= PATIENCE_MS)
		return "wait; if this recurs, have the time service slew the clock, not step it";
	if (!is_rolled_back(info))
		return "correct the clock if it is wrong, else wait: this slot may have issued ids up to then";
	if (grant_is_leased(info))
		return "correct the clock if it is wrong; if it was fast before, go to another slot with 'snowflaked move'";
	return "correct the clock if it is wrong; if it was fast before, move to an unused slot with '" SET
	       " --rewind'";
}

/* Whether the state comes from the grant, which snowflaked sets, and not from the clock. */
static bool is_up_to_daemon(const struct snowflake_info *info)
{
	if (info->state == SNOWFLAKE_STATE_CLOCK_BEHIND)
		return !is_rolled_back(info);
	return info->state != SNOWFLAKE_STATE_READY && info->state != SNOWFLAKE_STATE_OUT_OF_RANGE;
}

static struct advice quote_daemon(const struct note *note)
{
	return advise(TEXT("snowflaked says: %s", note->problem),
		      *note->remedy ? note->remedy : "see its log");
}

static struct advice explain_by_state(const struct snowflake_info *info)
{
	bool early = info->now_ms < info->epoch_ms;

	switch (info->state) {
	case SNOWFLAKE_STATE_READY:
		return advise("", "");
	case SNOWFLAKE_STATE_CLONED:
		return advise(snowflake_strerror(ESTALE),
			      "give this copy a slot of its own with '" SET
			      "', or see snowflaked's log");
	case SNOWFLAKE_STATE_UNCONFIGURED:
		return advise(snowflake_strerror(ENODATA), "start snowflaked, or run '" SET
							   "' with a slot that no other host uses");
	case SNOWFLAKE_STATE_OUT_OF_RANGE:
		return advise(TEXT("the clock reads %s, %s, %s", TIME_TEXT(info->now_ms),
				   early ? "before the epoch" : "past the end of the time field",
				   TIME_TEXT(early ? info->epoch_ms : info->end_ms)),
			      TEXT("correct the clock; if it is right, the layout needs %s",
				   early ? "an earlier epoch_ms" : "more time_bits"));
	case SNOWFLAKE_STATE_EXPIRED:
		return advise(
			TEXT("the grant expired %s ago, at %s",
			     DURATION_TEXT(info->now_ms - info->not_after_ms),
			     TIME_TEXT(info->not_after_ms)),
			"check that snowflaked runs and reaches its store; after a rightful jump of the clock, run 'snowflaked confirm-clock'");
	case SNOWFLAKE_STATE_CLOCK_BEHIND:
		return advise(
			TEXT("the clock is %s behind %s; ids resume at %s",
			     DURATION_TEXT(info->resume_ms - info->now_ms),
			     is_rolled_back(info) ? "the newest id" : "the start of the grant",
			     TIME_TEXT(info->resume_ms)),
			remedy_for_behind(info));
	default:
		return advise(TEXT("the module is in state %u, which is new", info->state),
			      "read the kernel log, and upgrade snowflakectl");
	}
}

struct advice explain_state(const struct snowflake_info *info)
{
	struct advice advice = explain_by_state(info);
	struct note note;
	bool daemon_runs = is_up_to_daemon(info) && note_read(&note);

	if (grant_is_fenced(info))
		return advise(TEXT(FENCE_PROBLEM, TIME_TEXT(info->not_after_ms)), FENCE_REMEDY);
	if (daemon_runs && *note.problem)
		return quote_daemon(&note);
	if (daemon_runs && info->state != SNOWFLAKE_STATE_CLOCK_BEHIND)
		return advise(advice.problem, "snowflaked is running; if this lasts, see its log");
	return advice;
}

size_t explain_warnings(const struct snowflake_info *info, struct advice warnings[MAX_WARNINGS])
{
	struct advice *next = warnings;
	struct note note;

	if (snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_LOCAL)
		*next++ = advise(
			"the source 'local' is for development: its ids are unique only among this user's processes on this machine",
			"in production, unset SNOWFLAKE_DEVICE or make it shm:PATH");
	if (sf_epoch_looks_like_seconds(info->epoch_ms))
		*next++ = advise(
			TEXT("epoch_ms=%lld is in 1970 and looks like seconds; in milliseconds it is %lld000",
			     info->epoch_ms, info->epoch_ms),
			"change it only if no id has been stored yet, since another epoch can repeat ids");
	if (ahead_ms(info))
		*next++ = advise(
			TEXT("the clock was set back, and ids are %s ahead of it, as max_ahead_ms=%u allows",
			     DURATION_TEXT(ahead_ms(info)), info->max_ahead_ms),
			"none is needed: the clock catches up; if this recurs, find what steps it");
	if (!is_up_to_daemon(info) && note_read(&note) && *note.problem)
		*next++ = quote_daemon(&note);
	return (size_t)(next - warnings);
}
