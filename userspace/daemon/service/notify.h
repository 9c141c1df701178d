/* SPDX-License-Identifier: MIT */
/* systemd's protocol. */
#ifndef SNOWFLAKED_NOTIFY_H
#define SNOWFLAKED_NOTIFY_H

#include "common/util.h"

/* False if systemd is too busy to listen; a renewal cannot wait for it. */
bool notify(const char *format, ...) __printf(1, 2);

/* How often to say WATCHDOG=1, or 0. */
int64_t notify_watchdog_ms(void);

#endif /* SNOWFLAKED_NOTIFY_H */
