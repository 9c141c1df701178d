// SPDX-License-Identifier: GPL-2.0
/* /dev/snowflake-text. */
#include <poll.h>

#include "harness.h"

static int64_t parse(const char *line)
{
	char *end;
	int64_t id = strtoll(line, &end, 10);

	return strcmp(end, "\n") ? -1 : id;
}

TEST(one_line_and_then_the_end)
{
	int admin = fresh_admin("dc=1 worker=4"), fd = guest_open(TEXT_DEVICE, O_RDONLY);
	char line[4096] = "";
	int64_t before = now_ms();

	EXPECT_EQ(0, read(fd, line, 0));
	ASSERT_EQ(20, read(fd, line, sizeof(line)));
	EXPECT_GE(id_ms(parse(line)), before);
	EXPECT_LE(id_ms(parse(line)), now_ms());
	EXPECT_EQ(4, id_worker(parse(line)));
	EXPECT_EQ(0, read(fd, line, sizeof(line)));
	EXPECT_EQ(0, read(fd, line, sizeof(line)));
	EXPECT_EQ(1, get_stats(admin).ids_issued);
}

TEST(line_is_finished_a_byte_at_a_time_even_after_a_revoke)
{
	int admin = fresh_admin("dc=1 worker=4"), fd = guest_open(TEXT_DEVICE, O_RDONLY);
	struct pollfd poller = { .fd = fd, .events = POLLIN };
	char line[32] = "";
	int length = 1;

	ASSERT_EQ(1, read(fd, line, 1));
	ASSERT_GT(revoke_grant(admin), 0);
	ASSERT_EQ(1, poll(&poller, 1, 0));
	EXPECT_EQ(POLLIN, poller.revents);
	while (length < 31 && read(fd, line + length, 1) == 1)
		length++;
	EXPECT_EQ(get_info(admin).last_ms, id_ms(parse(line)));
}

TEST(offset_0_is_a_new_id)
{
	int64_t last = 0;
	int fd;

	fresh(NARROW);
	fd = guest_open(TEXT_DEVICE, O_RDONLY);
	for (int i = 0; i < 200; i++) {
		char line[32] = "";

		ASSERT_EQ(0, lseek(fd, 0, SEEK_SET));
		ASSERT_EQ(20, i % 2 ? read(fd, line, 32) : pread(fd, line, 32, 0));
		ASSERT_GT(parse(line), last);
		last = parse(line);
	}
}

TEST(no_digit_is_sent_twice)
{
	char line[32];
	int fd;

	fresh("dc=1 worker=4");
	fd = guest_open(TEXT_DEVICE, O_RDONLY);
	EXPECT_EQ(0, pread(fd, line, 32, 1));
	ASSERT_EQ(1, pread(fd, line, 1, 0));
	EXPECT_EQ(-ESPIPE, checked(pread(fd, line, 32, 2)));
	EXPECT_EQ(19, pread(fd, line, 32, 1));
	EXPECT_EQ(-ESPIPE, checked(pread(fd, line, 32, 1)));
}

TEST(start_of_one_id_is_not_joined_to_the_end_of_another)
{
	char first[32], second[32] = "";
	int fd;

	fresh("dc=1 worker=4");
	fd = guest_open(TEXT_DEVICE, O_RDONLY);
	ASSERT_EQ(12, pread(fd, first, 12, 0));
	ASSERT_EQ(12, pread(fd, second, 12, 0));
	EXPECT_EQ(-ESPIPE, checked(pread(fd, first + 12, 20, 12)));

	/* The same through the file's own offset, which the second reader leaves elsewhere. */
	fd = guest_open(TEXT_DEVICE, O_RDONLY);
	ASSERT_EQ(5, read(fd, first, 5));
	ASSERT_EQ(0, lseek(fd, 0, SEEK_SET));
	ASSERT_EQ(12, read(fd, second, 12));
	EXPECT_EQ(-ESPIPE, checked(read(fd, first + 5, 20)));

	/* Whole lines still work. */
	ASSERT_EQ(20, pread(fd, second, 32, 0));
	EXPECT_EQ(4, id_worker(parse(second)));
	EXPECT_EQ(0, pread(fd, second, 32, 20));
}

TEST(another_process_neither_takes_the_rest_of_a_line_nor_cuts_it_short)
{
	char line[32] = "";
	pid_t child;
	int fd;

	fresh("dc=1 worker=4");
	fd = guest_open(TEXT_DEVICE, O_RDONLY);
	ASSERT_EQ(5, read(fd, line, 5));
	child = fork();
	if (!child)
		_exit(checked(read(fd, line, 32)) != -ESPIPE);
	EXPECT_EQ(0, reap(child));
	ASSERT_EQ(5, read(fd, line + 5, 5));

	child = fork();
	if (!child)
		_exit(lseek(fd, 0, SEEK_SET) || read(fd, line, 32) != 20);
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(-ESPIPE, checked(read(fd, line + 10, 22)));
}

static bool distinct_ids(const int64_t *ids, int count)
{
	for (int i = 0; i < count; i++) {
		if (id_worker(ids[i]) != 4)
			return false;
		for (int j = 0; j < i; j++)
			if (ids[j] == ids[i])
				return false;
	}
	return true;
}

/* This test and the next two are the safe ways to read it. */
TEST(stream_opened_for_each_id)
{
	int64_t ids[1000];

	fresh("dc=1 worker=4");
	for (int i = 0; i < 1000; i++) {
		FILE *stream = fopen(TEXT_DEVICE, "r");
		char line[32];

		ASSERT_NE(NULL, fgets(line, sizeof(line), stream));
		fclose(stream);
		ids[i] = parse(line);
	}
	EXPECT_TRUE(distinct_ids(ids, 1000));
}

TEST(pread_of_whole_lines_on_a_descriptor_that_processes_share)
{
	int64_t *ids = mmap(NULL, 8000, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t child;
	int fd;

	fresh("dc=1 worker=4");
	fd = guest_open(TEXT_DEVICE, O_RDONLY);
	child = fork();
	for (int i = !child; i < 1000; i += 2) {
		char line[32] = "";

		ids[i] = pread(fd, line, sizeof(line), 0) > 0 ? parse(line) : -1;
	}
	if (!child)
		_exit(0);
	ASSERT_EQ(0, reap(child));
	EXPECT_TRUE(distinct_ids(ids, 1000));
}

TEST(cat_and_read_in_a_shell)
{
	const char *script = "a=$(cat $0); read -r b <$0; [ ${#a}${#b} = 1919 ] && [ $a != $b ]";
	pid_t child;

	fresh("dc=1 worker=4");
	child = fork();
	if (!child)
		_exit(execlp("sh", "sh", "-c", script, TEXT_DEVICE, NULL));
	EXPECT_EQ(0, reap(child));
}

TEST(refusals)
{
	int admin = fresh_admin("max_wait_ms=60000");
	int fd = guest_open(TEXT_DEVICE, O_RDONLY | O_NONBLOCK);
	void *sealed = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char line[32];

	EXPECT_EQ(-EACCES, checked(open(TEXT_DEVICE, O_RDWR)));
	EXPECT_EQ(-ENODATA, checked(read(fd, line, 32)));
	ASSERT_EQ(0, set_window(admin, 4, now_ms() + 59000, SNOWFLAKE_NO_END, 0));
	EXPECT_EQ(-EAGAIN, checked(read(fd, line, 32)));
	ASSERT_EQ(0, set_worker(admin, 4));
	EXPECT_EQ(-EFAULT, checked(read(fd, sealed, 32)));
	EXPECT_EQ(20, read(fd, line, 32));
}

TEST_HARNESS_MAIN
