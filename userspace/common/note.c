// SPDX-License-Identifier: MIT
#include "base/text.h"
#include "note.h"
#include "util.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <libsnowflake.h>

struct note note_of(const char *problem, const char *remedy)
{
	struct note note;

	snprintf(note.problem, sizeof(note.problem), "%.*s", (int)strcspn(problem, "\n"), problem);
	snprintf(note.remedy, sizeof(note.remedy), "%.*s", (int)strcspn(remedy, "\n"), remedy);
	return note;
}

void note_format(char text[NOTE_SIZE], const struct note *note)
{
	if (*note->problem)
		snprintf(text, NOTE_SIZE, NOTE_FORMAT "%s; %s\n%s\n", note->problem, note->remedy,
			 note->remedy);
	else
		snprintf(text, NOTE_SIZE, NOTE_FORMAT "\n");
}

static struct note parse(char *lines)
{
	char *sentence = strsep(&lines, "\n"), *remedy = lines ? strsep(&lines, "\n") : "";
	const char *ending = TEXT("; %s", remedy);
	size_t len = strlen(sentence);

	/* A reader may also catch the file between two notes. */
	if (!*remedy || len < strlen(ending) ||
	    strcmp(sentence + len - strlen(ending), ending) != 0)
		return note_of(sentence, "");
	sentence[len - strlen(ending)] = '\0';
	return note_of(sentence, remedy);
}

char *note_path(char path[PATH_MAX], const char *runtime_dir)
{
	const char *source = snowflake_device_path();

	if (!strncmp(source, "shm:", 4))
		snprintf(path, PATH_MAX, "%s.note", source + 4);
	else
		snprintf(path, PATH_MAX, "%s/note", runtime_dir);
	return path;
}

bool note_read(struct note *note)
{
	const char *folder = getenv("SNOWFLAKE_RUNTIME_DIR");
	/* Only a write lock conflicts with this, and only the file's writer can take one. */
	struct flock lock = { .l_type = F_RDLCK };
	char path[PATH_MAX], file[NOTE_SIZE] = "";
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

	*note = live ? parse(file + strlen(NOTE_FORMAT)) : note_of("", "");
	/* It may quote a server, whose words must not steer a terminal. */
	make_printable(note->problem);
	make_printable(note->remedy);
	return live;
}
