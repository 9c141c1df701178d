/* SPDX-License-Identifier: MIT */
/*
 * The note: a world-readable file in which snowflaked says what it is waiting for.
 *
 * Its first line is NOTE_FORMAT. The second is one sentence, "PROBLEM; REMEDY", or is empty when
 * all is well. The third repeats the remedy; an older daemon leaves it out. Any further lines mean
 * nothing. The daemon holds a write lock on the file, which ends with the process, so a reader can
 * tell a dead daemon's note from a live one's.
 */
#ifndef COMMON_NOTE_H
#define COMMON_NOTE_H

#include <limits.h>
#include <stdbool.h>

#define NOTE_FORMAT	 "snowflaked-note 1\n"
#define NOTE_SIZE	 2048
#define NOTE_RUNTIME_DIR "/run/snowflaked"

struct note {
	char problem[1024];
	char remedy[400];
};

/* Copies the first line of each. */
struct note note_of(const char *problem, const char *remedy);

void note_format(char text[NOTE_SIZE], const struct note *note);

/* PATH.note for the source shm:PATH, else the file "note" in @runtime_dir. Returns @path. */
char *note_path(char path[PATH_MAX], const char *runtime_dir);

/*
 * True if a running snowflaked has a note for this process's source.
 * False proves little: the daemon may be an older one, or have another runtime_dir.
 */
bool note_read(struct note *note);

#endif /* COMMON_NOTE_H */
