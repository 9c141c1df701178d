/* SPDX-License-Identifier: MIT */
/* Messages to systemd, as with sd_notify(3). */
#ifndef SNOWFLAKED_NOTIFY_H
#define SNOWFLAKED_NOTIFY_H

#include <stdbool.h>

#include "common/util.h"

/* Never waits. False if systemd's queue was full, and the message is lost. */
bool notify(const char *format, ...) __printf(1, 2);

/* How often to say WATCHDOG=1, or 0. */
int64_t notify_watchdog_ms(void);

#endif /* SNOWFLAKED_NOTIFY_H */
