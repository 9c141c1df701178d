// SPDX-License-Identifier: MIT
#include "base/clock.h"
#include "common/log.h"
#include "log_limit.h"

#define LINES_PER_SEC 100

static unsigned long dropped;

bool log_limit_allows(void)
{
	static int64_t second_end_ns;
	static unsigned int lines;
	int64_t now = monotonic_ns();

	if (now >= second_end_ns) {
		second_end_ns = now + NS_PER_SEC;
		lines = 0;
	}
	if (lines == LINES_PER_SEC) {
		dropped++;
		return false;
	}
	lines++;
	return true;
}

void log_limit_report(void)
{
	if (dropped)
		log_line(LOG_WARNING, "%lu more refusals were not logged", dropped);
	dropped = 0;
}
