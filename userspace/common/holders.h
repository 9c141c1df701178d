/* SPDX-License-Identifier: MIT */
/* Who has the device open, from /proc. */
#ifndef COMMON_HOLDERS_H
#define COMMON_HOLDERS_H

#include <stdbool.h>
#include <sys/types.h>

struct holder {
	pid_t pid;
	char name[16];
	bool writes;
};

/*
 * Finds the processes that have either device node open, stores up to @max with any writer first,
 * and returns how many there are. *@hidden counts the processes that this user may not look into.
 */
size_t find_holders(struct holder *holders, size_t max, size_t *hidden);

#endif /* COMMON_HOLDERS_H */
