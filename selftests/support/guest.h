/* SPDX-License-Identifier: MIT */
/*
 * For programs that load the module and set the clock. Linking guest.c makes a
 * program skip outside a test guest, unless SNOWFLAKE_DISPOSABLE=1 says that
 * the machine may be treated as one. SNOWFLAKE_MODULE then names snowflake.ko.
 * A failure here ends the program.
 */
#ifndef SELFTESTS_GUEST_H
#define SELFTESTS_GUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_MS 1000000LL
#define NS_PER_S  1000000000LL

void guest_die(const char *what) __attribute__((noreturn));

/* A load then skips the test that asks for it. */
bool guest_has_driver_built_in(void);

/* Both return 0 or a negative errno. */
int guest_try_load(const char *params);
int guest_try_unload(void);

/* Unloads the module first if it is loaded. */
void guest_load(const char *params);

int guest_open(const char *path, int flags);
int64_t clock_ns(clockid_t clock);
void sleep_ns(int64_t ns);

#endif /* SELFTESTS_GUEST_H */
