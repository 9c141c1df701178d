/* SPDX-License-Identifier: MIT */
/* The writing end of common/note.h. */
#ifndef SNOWFLAKED_PUBLISH_H
#define SNOWFLAKED_PUBLISH_H

/* Call it before dropping privileges: only root may be able to write beside a shm: file. */
void publish_open(void);

/* Never waits. @sentence may be empty. */
void publish_note(const char *sentence);

#endif /* SNOWFLAKED_PUBLISH_H */
