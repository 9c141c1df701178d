// SPDX-License-Identifier: MIT
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "actions.h"
#include "base/clock.h"
#include "common/log.h"
#include "common/signals.h"
#include "common/snapshot.h"
#include "control.h"
#include "loop.h"
#include "notify.h"
#include "publish.h"

/* How often a sleep looks at the module, for a clone or a grant that has run out. */
#define LOOK_EVERY_MS 1000

struct daemon {
	struct lease *lease;
	struct snowflake *device;
	struct control control;
	int signals, clock_steps;
	int64_t watchdog_ms, next_watchdog_ms;
	bool ready, stopping;
};

/* A timer that never expires, and is readable once the clock is set or the host resumes. */
static int watch_clock(void)
{
	const struct itimerspec never = { 0 };
	int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);

	if (fd < 0 ||
	    timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL))
		return -1;
	return fd;
}

static void feed_watchdog(struct daemon *daemon)
{
	int64_t uptime_ms = boottime_ms();

	if (!daemon->watchdog_ms || uptime_ms < daemon->next_watchdog_ms)
		return;
	daemon->next_watchdog_ms = uptime_ms + daemon->watchdog_ms;
	notify("WATCHDOG=1");
}

static struct snowflake_info look(struct daemon *daemon)
{
	struct snowflake_info info = must_get_info(daemon->device);

	if (!daemon->ready && info.state == SNOWFLAKE_STATE_READY)
		daemon->ready = notify("READY=1");
	return info;
}

static void report_status(const struct lease *lease, const struct snowflake_info *info)
{
	publish_note(lease_explain(lease, info));
	if (lease->problem[0])
		notify("STATUS=%s: %s; %s", snowflake_state_name(info->state), lease->problem,
		       lease->remedy);
	else if (info->state == SNOWFLAKE_STATE_CLOCK_BEHIND)
		notify("STATUS=dc %u worker %u: no ids before %s", info->dc, info->worker,
		       TIME_TEXT(info->resume_ms));
	else
		notify("STATUS=dc %u worker %u: %s", info->dc, info->worker,
		       snowflake_state_name(info->state));
}

static void take_signal(struct daemon *daemon)
{
	struct signalfd_siginfo signal;

	if (read(daemon->signals, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGHUP)
		log_line(LOG_NOTICE, "SIGHUP changes nothing; restart to read the configuration");
	else
		daemon->stopping = true;
}

/* True if the machine should look again now. */
static bool wait_for_event(struct daemon *daemon, int timeout_ms)
{
	struct control *control = &daemon->control;
	struct pollfd fds[] = {
		{ .fd = daemon->signals, .events = POLLIN },
		{ .fd = daemon->clock_steps, .events = POLLIN },
		{ .fd = control->asked ? -1 : control->client, .events = POLLIN },
		{ .fd = control->asked ? -1 : control->listener, .events = POLLIN },
	};
	uint64_t ticks;

	if (poll(fds, ARRAY_SIZE(fds), timeout_ms) < 0 && errno != EINTR)
		die("cannot wait: %s", strerror(errno));
	if (fds[0].revents)
		take_signal(daemon);
	if (fds[1].revents)
		return read(daemon->clock_steps, &ticks, sizeof(ticks)) < 0 && errno == ECANCELED;
	if (fds[2].revents)
		return control_receive(control, daemon->lease);
	if (fds[3].revents)
		control_accept(control);
	return false;
}

static int next_look_ms(const struct daemon *daemon, const struct snowflake_info *info)
{
	int64_t ms = min64(daemon->lease->io.wake_ms - boottime_ms(), LOOK_EVERY_MS);

	if (daemon->watchdog_ms)
		ms = min64(ms, daemon->watchdog_ms);
	if (!daemon->ready && info->state == SNOWFLAKE_STATE_CLOCK_BEHIND)
		ms = min64(ms, info->resume_ms - info->now_ms + 1);
	return max64(ms, 0);
}

/* Signals are taken only here, so a stop never falls between a claim and its grant. */
static void sleep_until_due(struct daemon *daemon)
{
	const struct lease *lease = daemon->lease;
	const struct snowflake_info before = look(daemon);
	struct snowflake_info info = before;

	if (lease->errand != ERRAND_RACE) {
		publish_metrics(lease);
		report_status(lease, &info);
	}
	if (daemon->control.asked && !lease_is_busy(lease))
		control_answer(&daemon->control, lease, &info);
	while (!wait_for_event(daemon, next_look_ms(daemon, &info)) && !daemon->stopping) {
		feed_watchdog(daemon);
		info = look(daemon);
		if (info.state != before.state || boottime_ms() >= lease->io.wake_ms)
			break;
	}
}

bool loop_run(struct lease *lease, struct snowflake *device)
{
	struct daemon daemon = { .lease = lease, .device = device };
	enum lease_action action = LEASE_SLEEP;

	control_listen(&daemon.control);
	daemon.watchdog_ms = notify_watchdog_ms();
	daemon.signals = catch_signals();
	daemon.clock_steps = watch_clock();
	if (daemon.signals < 0 || daemon.clock_steps < 0)
		die("cannot watch signals and the clock: %s", strerror(errno));
	publish_note(note_of("the daemon has just started, and is waiting for the store", "wait"));

	while (!daemon.stopping && action != LEASE_FAILED) {
		feed_watchdog(&daemon);
		action = actions_step(lease, device);
		if (action == LEASE_SLEEP)
			sleep_until_due(&daemon);
	}
	if (action == LEASE_FAILED) {
		publish_metrics(lease);
		notify("STATUS=%s; %s", lease->problem, lease->remedy);
		return false;
	}
	notify("STOPPING=1");
	return true;
}
