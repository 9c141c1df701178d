// SPDX-License-Identifier: MIT
/*
 * snowflaked has no port. It writes its metrics to a file, which a pod has no node_exporter to
 * read. They are served even when it has died, since their age is what raises the alert.
 */
#include <stdlib.h>
#include <string.h>

#include <libsnowflake.h>

#include "common/file.h"
#include "common/note.h"
#include "common/util.h"
#include "lease_metrics.h"

#define FILE_NAME "/snowflaked.prom"
#define FILE_MAX  16384

static char *read_metrics(const char *folder, const char *name)
{
	char path[PATH_MAX], *text;
	size_t size;

	snprintf(path, sizeof(path), "%s%s", folder, name);
	file_read(path, FILE_MAX, &text, &size);
	return text;
}

/* Follows the defaults of the daemon's metrics_file and runtime_dir. */
static char *find_metrics(void)
{
	const char *file = getenv("SNOWFLAKE_METRICS_FILE");
	const char *folder = getenv("SNOWFLAKE_RUNTIME_DIR");
	enum snowflake_source kind = snowflake_source_kind(NULL);
	struct note note;
	char *text;

	if (file && *file)
		return read_metrics(file, "");
	if (folder && *folder)
		return read_metrics(folder, FILE_NAME);
	if (kind == SNOWFLAKE_SOURCE_DEVICE)
		return read_metrics(NOTE_RUNTIME_DIR, FILE_NAME);
	if (kind != SNOWFLAKE_SOURCE_SHM)
		return NULL;
	text = read_metrics(snowflake_device_path() + strlen("shm:"), ".run" FILE_NAME);
	/* A daemon on this file may have been given the module's folder. */
	return text || !note_read(&note) ? text : read_metrics(NOTE_RUNTIME_DIR, FILE_NAME);
}

/* Any other family could be one of ours too, and Prometheus would drop the whole scrape. */
static bool is_of_lease(const char *line)
{
	static const char prefix[] = "snowflake_worker_lease_";

	if (!strncmp(line, "# HELP ", 7) || !strncmp(line, "# TYPE ", 7))
		line += 7;
	return !strncmp(line, prefix, strlen(prefix));
}

void lease_metrics_print(FILE *out)
{
	char *text = find_metrics(), *rest = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		if (is_of_lease(line))
			fprintf(out, "%s\n", line);
	}
	free(text);
}
