// SPDX-License-Identifier: MIT
/* The checks only look: none takes an id or opens the device for writing. */
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/timex.h>

#include "commands.h"
#include "common/advice.h"
#include "common/file.h"
#include "common/holders.h"
#include "common/json.h"
#include "common/snapshot.h"
#include "ctl/support/twin.h"

#define SYSFS_DEV	    "/sys/class/snowflake/snowflake/dev"
#define VMGENID		    "/sys/bus/{acpi,platform}/drivers/vmgenid"
#define YEAR_MS		    (INT64_C(366) * 24 * 3600 * 1000)
#define LEAP_SECOND_WAIT_MS 1100
#define MAX_HOLDERS	    20

enum level {
	OK,
	WARN,
	FAIL,
};

static struct {
	/* The name of the check that is running. */
	const char *check;
	struct snapshot now;
	/* Of taking the snapshot. */
	int err;
	/* The module's, or 0 if sysfs does not show it. */
	unsigned int major;
	bool json, is_device, failed;
} visit;

__printf(3, 4) static void finding(enum level level, const char *remedy, const char *format, ...)
{
	static const char *const names[] = { "ok", "warn", "fail" };
	char text[2048];

	FORMAT_INTO(text, format);
	visit.failed |= level == FAIL;
	if (!visit.json) {
		printf("%-4s  %-7s  %s\n", names[level], visit.check, text);
		if (remedy)
			printf("%15sremedy: %s\n", "", remedy);
		return;
	}
	jsonl_open(NULL, '{');
	jsonl_string("check", visit.check);
	jsonl_string("level", names[level]);
	jsonl_string("finding", text);
	jsonl_string("remedy", remedy);
	jsonl_close('}');
}

static void check_module(void)
{
	char line[64];

	if (file_read_line(SYSFS_DEV, line, sizeof(line)))
		visit.major = (unsigned int)strtoul(line, NULL, 10);
	if (!visit.major && visit.err && visit.err != -EMEDIUMTYPE)
		finding(FAIL,
			"run 'modprobe snowflake' as root; if that fails, the kernel log says why; for development, set SNOWFLAKE_DEVICE=local",
			"not loaded");
	else if (!file_read_line("/sys/module/snowflake/version", line, sizeof(line)))
		finding(OK, NULL, "loaded");
	else if (strcmp(strndupa(line, strcspn(line, "+")), SNOWFLAKE_VERSION) != 0)
		finding(WARN, "finish the upgrade: reload the module, or reboot",
			"version %s is loaded, and snowflakectl is " SNOWFLAKE_VERSION, line);
	else
		finding(OK, NULL, "version %s is loaded", line);
}

static void check_node(const char *path, unsigned int number)
{
	const char *mode = number ? "444" : "644";
	const char *remedy =
		TEXT("pass the device to this container, or make it anew: mknod -m %s %s c %u %u",
		     mode, path, visit.major, number);
	struct stat node;

	if (stat(path, &node)) {
		finding(number ? WARN : FAIL, remedy, "%s: %s", path, strerror(errno));
	} else if (!S_ISCHR(node.st_mode) || node.st_rdev != makedev(visit.major, number)) {
		finding(FAIL, remedy, "%s is not the module's device %u:%u", path, visit.major,
			number);
	} else if (!(node.st_mode & 0004)) {
		finding(WARN, TEXT("unless that is meant, run 'chmod %s %s'", mode, path),
			"%s has mode %o, so not every user can read it", path, node.st_mode & 0777);
	} else {
		finding(OK, NULL, "%s is %u:%u, and every user can read it", path, visit.major,
			number);
	}
}

static void fail_to_open(void)
{
	struct advice advice = explain_open(visit.err, 0);

	finding(FAIL, advice.remedy, "%s", advice.problem);
}

static void check_nodes(void)
{
	if (visit.major)
		check_node(snowflake_device_path(), 0);
	if (visit.err && !visit.failed)
		fail_to_open();
	if (visit.major)
		check_node("/dev/snowflake-text", 1);
}

/* For shm: and local, in place of the module and its nodes. */
static void check_source(void)
{
	struct note note;

	if (visit.err)
		fail_to_open();
	else if (grant_is_leased(&visit.now.info) && !note_read(&note))
		finding(WARN, "start snowflaked",
			"the grant of %s is leased, but nothing renews it",
			snowflake_device_path());
	else
		finding(OK, NULL, "%s opens", snowflake_device_path());
}

static void check_grant(void)
{
	const struct snowflake_info *info = &visit.now.info;
	struct advice advice = explain_state(info), warnings[MAX_WARNINGS];

	if (info->state != SNOWFLAKE_STATE_READY)
		finding(FAIL, advice.remedy, "%s: %s", snowflake_state_name(info->state),
			advice.problem);
	else if (info->not_after_ms == SNOWFLAKE_NO_END)
		finding(OK, NULL, "ready as dc %u, worker %u, with no end", info->dc, info->worker);
	else
		finding(OK, NULL, "ready as dc %u, worker %u, for another %s", info->dc,
			info->worker, DURATION_TEXT(info->not_after_ms - info->now_ms));

	if (has_grant(info) && find_twin(info, info->dc, info->worker, &advice))
		finding(FAIL, advice.remedy, "%s", advice.problem);
	for (size_t i = 0, count = explain_warnings(info, warnings); i < count; i++)
		finding(WARN, warnings[i].remedy, "%s", warnings[i].problem);
	if (info->end_ms > info->now_ms && info->end_ms - info->now_ms < YEAR_MS)
		finding(WARN, "plan the move to a layout with more time_bits",
			"the time field ends in %s, at %s",
			DURATION_TEXT(info->end_ms - info->now_ms), TIME_TEXT(info->end_ms));
}

static void check_clock(void)
{
	struct timex clock = { 0 };

	if (adjtimex(&clock) < 0)
		finding(WARN, "run this outside the sandbox that forbids adjtimex",
			"cannot tell whether it is synchronised: %s", strerror(errno));
	else if (clock.status & STA_UNSYNC)
		finding(WARN,
			"run a time service that slews, such as chrony with its rtcsync setting",
			"not synchronised, so ids may carry the wrong time");
	else
		finding(OK, NULL, "synchronised to within %s",
			DURATION_TEXT((clock.maxerror + 999) / 1000));

	if (!visit.err && (clock.status & STA_INS) &&
	    visit.now.info.max_wait_ms < LEAP_SECOND_WAIT_MS &&
	    visit.now.info.max_ahead_ms < LEAP_SECOND_WAIT_MS)
		finding(WARN,
			visit.is_device ?
				"write 1100 to /sys/module/snowflake/parameters/max_wait_ms" :
				"set max_wait_ms=1100 in SNOWFLAKE_PARAMETERS",
			"a leap second is due at midnight UTC, and reads will fail during it");
	if (visit.now.stats.clock_rollbacks)
		finding(WARN, "find what steps the clock; the kernel log has the times",
			"rollbacks since the generator started: %llu",
			visit.now.stats.clock_rollbacks);
	if (visit.now.stats.ids_ahead)
		finding(WARN, "find what steps the clock",
			"ids that were made ahead of the clock: %llu", visit.now.stats.ids_ahead);
}

static bool exists(const char *pattern)
{
	glob_t found;
	int err = glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &found);

	globfree(&found);
	return !err;
}

static bool is_virtual(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char text[16384] = "";

	if (file) {
		text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
		fclose(file);
	}
	/* Only x86 has the flag. */
	return strstr(text, " hypervisor") || exists("/sys/hypervisor/type") ||
	       exists("/sys/bus/virtio/devices/*");
}

/* A copy of a running VM has the same grant, and only a vmgenid device tells the module of it. */
static void check_clones(void)
{
	const char *cause, *remedy;

	if (!is_virtual() || snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_LOCAL)
		return;
	if (!visit.is_device) {
		cause = "only the module is told of one";
		remedy = "use the module";
	} else if (!(visit.now.info.features & SNOWFLAKE_FEATURE_VMFORK)) {
		cause = "this kernel was built without vmgenid";
		remedy = "boot a kernel with CONFIG_VMGENID";
	} else if (!exists(VMGENID)) {
		cause = "the vmgenid driver is not loaded";
		remedy = "run 'modprobe vmgenid'";
	} else if (!exists(VMGENID "/*/driver")) {
		cause = "no device is bound to the vmgenid driver";
		remedy = "have the hypervisor add a VM generation ID device";
	} else {
		finding(OK, NULL, "a vmgenid device will announce a clone of this VM");
		return;
	}
	finding(WARN, TEXT("%s, or never clone or restore this VM with its memory", remedy),
		"a clone of this VM would go unnoticed, and repeat ids: %s", cause);
}

static void check_holders(void)
{
	struct holder holders[MAX_HOLDERS];
	size_t hidden, count = find_holders(holders, MAX_HOLDERS, &hidden);

	for (size_t i = 0; i < count && i < MAX_HOLDERS; i++) {
		bool stranger = holders[i].writes && strcmp(holders[i].name, "snowflaked") != 0;

		finding(stranger ? WARN : OK,
			stranger ? "stop it, or neither snowflaked nor 'set' can change the grant" :
				   NULL,
			"%s (pid %d) has the device open for %s", holders[i].name, holders[i].pid,
			holders[i].writes ? "writing" : "reading");
	}
	if (count > MAX_HOLDERS)
		finding(OK, NULL, "%zu more have it open", count - MAX_HOLDERS);

	if (hidden) {
		finding(WARN, "run this as root, with CAP_SYS_PTRACE, to see them all",
			"%zu processes could not be looked into", hidden);
		return;
	}
	if (!count)
		finding(OK, NULL, "no process here has the device open");
	if (grant_is_leased(&visit.now.info) && !(count && holders[0].writes))
		finding(WARN, "start snowflaked, unless it runs outside this container",
			"the grant is leased, but no process here can renew it");
}

static void perform(const char *name, void (*check)(void), bool applies)
{
	visit.check = name;
	if (applies)
		check();
}

static int run(char **args)
{
	const struct option_spec options[] = { { "--json", .flag = &visit.json }, { 0 } };

	parse_options(args, options, 0);
	visit.err = snapshot_take(&visit.now);

	visit.is_device = snowflake_source_kind(NULL) == SNOWFLAKE_SOURCE_DEVICE;
	perform("module", check_module, visit.is_device);
	perform("nodes", check_nodes, visit.is_device);
	perform("source", check_source, !visit.is_device);
	perform("grant", check_grant, !visit.err);
	perform("clock", check_clock, true);
	perform("clones", check_clones, !visit.err);
	perform("holders", check_holders, !visit.err && visit.is_device);
	return visit.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "check the module, nodes, grant, clock and holders",
	.synopsis = "[--json]",
	.help = "Checks the module, the device nodes, the grant, time synchronisation, whether a\n"
		"VM clone would be noticed, and who has the device open. It gives a remedy for\n"
		"each finding, and changes nothing.\n"
		"The exit status is 1 if a check fails; a warning leaves it 0.\n",
	.run = run,
};
