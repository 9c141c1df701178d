// SPDX-License-Identifier: MIT
#include "note.h"
#include "text/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <libsnowflake.h>

char *note_path(char path[PATH_MAX], const char *runtime_dir)
{
	const char *source = snowflake_device_path();

	if (!strncmp(source, "shm:", 4))
		snprintf(path, PATH_MAX, "%s.note", source + 4);
	else
		snprintf(path, PATH_MAX, "%s/note", runtime_dir);
	return path;
}

bool note_read(char text[NOTE_SIZE])
{
	const char *folder = getenv("SNOWFLAKE_RUNTIME_DIR");
	/* Only a write lock conflicts with this, and only the file's writer can take one. */
	struct flock lock = { .l_type = F_RDLCK };
	char path[PATH_MAX], file[NOTE_SIZE] = "";
	char *sentence = file + strlen(NOTE_FORMAT);
	bool live;
	int fd;

	fd = open(note_path(path, folder && *folder ? folder : NOTE_RUNTIME_DIR),
		  O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	if (fd < 0)
		return false;
	live = read(fd, file, sizeof(file) - 1) > 0 &&
	       !strncmp(file, NOTE_FORMAT, strlen(NOTE_FORMAT)) && !fcntl(fd, F_OFD_GETLK, &lock) &&
	       lock.l_type == F_WRLCK;
	close(fd);

	/* The sentence may quote a server, whose words must not steer a terminal. */
	sentence[strcspn(sentence, "\n")] = '\0';
	snprintf(text, NOTE_SIZE, "%s", live ? make_printable(sentence) : "");
	return live;
}
