// SPDX-License-Identifier: MIT
/*
 * The application on a host of fleet.py. It reads in as many milliseconds as it
 * can, so that two windows which overlap do yield the same id.
 *
 * usage: fleet_reader IDS MARKS
 *
 * Every id is appended to IDS, and the last of each read to MARKS as well. A line
 * of input sets the ids a read, and is answered, after a read, with the source's
 * state as JSON. The end of the input ends the program.
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/log.h"
#include "common/snapshot.h"

#define MAX_READ 8192

static struct snowflake *sf;
static FILE *all, *marks;
static uint64_t last;

static bool take(size_t count)
{
	static uint64_t ids[MAX_READ];
	int err = snowflake_fill_some(sf, ids, min64(count, MAX_READ), &count);

	if (err == -ENODATA || err == -EKEYEXPIRED || err == -ETIME)
		return false;
	if (err)
		die("cannot read: %s", snowflake_strerror(err));
	last = ids[count - 1];
	fwrite(ids, sizeof(*ids), count, all);
	fwrite(&last, sizeof(last), 1, marks);
	return true;
}

static void answer(void)
{
	struct snapshot now;

	if (snapshot_read(sf, &now))
		die("cannot read the state");
	printf("{\"state\": \"%s\", \"slot\": %u, \"end_ms\": %lld, \"ahead\": %u, \"max_ahead_ms\": %u, \"last\": %" PRIu64
	       ", \"issued\": %llu}\n",
	       snowflake_state_name(now.info.state), now.info.dc << 5 | now.info.worker,
	       now.info.not_after_ms, now.info.flags & SNOWFLAKE_INFO_AHEAD, now.info.max_ahead_ms,
	       last, now.stats.ids_issued);
	flush_output();
}

int main(int argc, char **argv)
{
	static char buffer[1 << 19];
	struct pollfd input = { .events = POLLIN };
	struct snowflake_cause cause;
	size_t count = 64;
	char line[32];

	all = argc == 3 ? fopen(argv[1], "ab") : NULL;
	marks = all ? fopen(argv[2], "ab") : NULL;
	if (!marks)
		die("cannot open the files for the ids");
	setvbuf(all, buffer, _IOFBF, sizeof(buffer));
	/* This creates a shm: file. */
	if (!snowflake_open(&sf, SNOWFLAKE_ADMIN))
		snowflake_close(sf);
	if (snowflake_open_source(&sf, NULL, 0, &cause))
		die("%s", cause.text);

	for (;;) {
		if (!poll(&input, 1, take(count) ? 1 : 20))
			continue;
		if (!fgets(line, sizeof(line), stdin))
			break;
		count = strtoul(line, NULL, 10);
		take(count);
		answer();
	}
	answer();
	snowflake_close(sf);
	return fclose(all) || fclose(marks);
}
