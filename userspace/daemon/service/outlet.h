/* SPDX-License-Identifier: MIT */
/*
 * A side output, such as the metrics file. A thread of its own does the writing,
 * so a disk that hangs cannot hold up a renewal. Only the newest text is kept.
 */
#ifndef SNOWFLAKED_OUTLET_H
#define SNOWFLAKED_OUTLET_H

#include <stdbool.h>

/* Static, and with nothing but @write set. */
struct outlet {
	void (*write)(const char *text); /* runs in the thread */

	char *waiting;
	bool started;
};

/*
 * Never waits; exit() gives the threads a second to write what is left. The first
 * call starts the thread, which keeps its capabilities, so drop them first.
 */
void outlet_post(struct outlet *outlet, const char *text);

#endif /* SNOWFLAKED_OUTLET_H */
