// SPDX-License-Identifier: MIT
/* The parts of userspace/common that snowflakectl itself does not use. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#undef ARRAY_SIZE
#undef __printf
#include "common/file.h"
#include "common/log.h"
#include "common/options.h"

#define LINES 20000

TEST(a_new_option_leaves_abbreviations_alone)
{
	char **args = (char *[]){ "--name", "a",       "-cx", "4", "--fl=1", "--floor",
				  "--2",    "--force", "--n", "y", NULL };
	const char *name = NULL, *floor = NULL, *config = NULL;
	bool force = false;
	const struct option_spec options[] = {
		{ "--force", .flag = &force, .exact = true },
		{ "--name", .value = &name },
		{ "--new", .flag = &force, .exact = true },
		{ "--floor", .value = &floor },
		{ "-c", .value = &config },
		{ 0 },
	};

	ASSERT_EQ(1, options_parse(args, &(struct syntax){ options, 1, NULL, true }));
	EXPECT_STREQ("4", args[0]);
	EXPECT_STREQ("y", name);
	EXPECT_STREQ("--2", floor);
	EXPECT_STREQ("x", config);
	EXPECT_TRUE(force);
}

/* Logs far more than two pipes hold, says so on @done, and exits once @resume is closed. */
static void flood(int log, int done, int resume)
{
	char byte;

	dup2(log, STDERR_FILENO);
	log_in_background();
	for (int i = 0; i < LINES; i++)
		log_line(LOG_INFO, "line %d\n", i);
	close(done);
	exit(read(resume, &byte, 1));
}

TEST(an_unread_log_blocks_nothing_and_every_line_is_accounted_for)
{
	int log[2], done[2], resume[2], status;
	unsigned long seen = 0, dropped = 0, count;
	char line[128];
	FILE *file;

	ASSERT_EQ(0, pipe(log) | pipe(done) | pipe(resume));
	if (!fork()) {
		close(resume[1]);
		flood(log[1], done[1], resume[0]);
	}
	close(log[1]);
	close(done[1]);
	ASSERT_EQ(0, read(done[0], line, 1));
	file = fdopen(log[0], "r");
	while (seen + dropped < LINES && fgets(line, sizeof(line), file)) {
		if (strstr(line, "were dropped") && sscanf(line, "%*s %lu", &count) == 1)
			dropped += count;
		else if (strstr(line, ": line ") && strstr(line, "?\n"))
			seen++;
	}
	close(resume[1]);
	wait(&status);
	EXPECT_EQ(0, status);
	EXPECT_GT(dropped, 0);
	EXPECT_EQ(LINES, seen + dropped);
	fclose(file);
}

TEST(folders_are_made_but_not_through_a_link_that_others_control)
{
	char top[] = "/tmp/snowflake-XXXXXX";

	ASSERT_EQ(0, chdir(mkdtemp(top)));
	EXPECT_EQ(-ENOENT, folder_open("a", false));
	EXPECT_LE(0, folder_open("a//b/", true));
	ASSERT_EQ(0, symlink("b", "a/link"));
	EXPECT_LE(0, folder_open("a/link", false));
	ASSERT_EQ(0, chmod("a", 0777));
	EXPECT_EQ(-EXDEV, folder_open("a/link", false));
	EXPECT_EQ(-EXDEV, folder_open("a/link/c", true));
	EXPECT_EQ(0, unlink("a/link") || rmdir("a/b") || rmdir("a") || rmdir(top));
}

TEST_HARNESS_MAIN
