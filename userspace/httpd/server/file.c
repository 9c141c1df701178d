// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "file.h"
#include "log.h"

#define FILE_MAX (1024 * 1024)

char *file_read(const char *what, const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	char *text = file ? malloc(FILE_MAX + 1) : NULL;

	*size = text ? fread(text, 1, FILE_MAX + 1, file) : 0;
	if (text && !ferror(file) && *size <= FILE_MAX) {
		text[*size] = '\0';
	} else {
		log_line("cannot read the %s %s: %s", what, path,
			 *size > FILE_MAX ? "it is larger than 1 MiB" : strerror(errno));
		free(text);
		text = NULL;
	}
	if (file)
		fclose(file);
	return text;
}
