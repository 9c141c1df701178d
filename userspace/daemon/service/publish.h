/* SPDX-License-Identifier: MIT */
/* The files in which the daemon shows its state: the note of common/note.h, and the metrics. */
#ifndef SNOWFLAKED_PUBLISH_H
#define SNOWFLAKED_PUBLISH_H

#include "daemon/lease/lease.h"

/* Call it before dropping privileges: only root may be able to write beside a shm: file. */
void publish_open(void);

/*
 * Neither waits for the disk. The first call of each starts a thread, which keeps its
 * capabilities, so drop them first.
 */
void publish_note(struct note note);
void publish_metrics(const struct lease *lease);

#endif /* SNOWFLAKED_PUBLISH_H */
