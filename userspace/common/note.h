/* SPDX-License-Identifier: MIT */
/*
 * The note: a world-readable file in which snowflaked says what it is waiting for.
 *
 * Its first line is NOTE_FORMAT. The second is one sentence, or is empty when all is well. Any
 * further lines mean nothing. The daemon holds a write lock on the file, which ends with the
 * process, so a reader can tell a dead daemon's note from a live one's.
 */
#ifndef COMMON_NOTE_H
#define COMMON_NOTE_H

#include <limits.h>
#include <stdbool.h>

#define NOTE_FORMAT	 "snowflaked-note 1\n"
#define NOTE_SIZE	 1024
#define NOTE_RUNTIME_DIR "/run/snowflaked"

/* PATH.note for the source shm:PATH, else the file "note" in @runtime_dir. Returns @path. */
char *note_path(char path[PATH_MAX], const char *runtime_dir);

/*
 * True if a running snowflaked has a note for this process's source; @text is then its sentence.
 * False proves little: the daemon may be an older one, or have another runtime_dir.
 */
bool note_read(char text[NOTE_SIZE]);

#endif /* COMMON_NOTE_H */
