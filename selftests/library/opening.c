// SPDX-License-Identifier: MIT
/* Opening each kind of source, in the cases that need a machine of our own. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <kselftest_harness.h>

#include "device.h"

#define LOCAL_FOLDER "/tmp/snowflake-local-0"

TEST(open_refuses_other_files)
{
	guest_load(SLOT);
	ASSERT_EQ(0, mkfifo("/tmp/fifo", 0600));
	EXPECT_EQ(-ENOTTY, open_error("/tmp/fifo", 0));
	EXPECT_EQ(-ENOTTY, open_error("/dev/snowflake-text", 0));
	EXPECT_EQ(-ENOTTY, open_error("/dev/zero", 0));
	EXPECT_EQ(-ENOTTY, open_error("/dev/urandom", SNOWFLAKE_CACHED));
	EXPECT_EQ(-ENOTTY, open_error("/etc/passwd", 0));
	EXPECT_EQ(-ENOTTY, open_error("/tmp", 0));
	EXPECT_EQ(-EINVAL, open_error("/dev/snowflake", 1U << 3));
	setenv("SNOWFLAKE_DEVICE", "", 1);
	EXPECT_EQ(0, open_error(NULL, 0));
	unlink("/tmp/fifo");
}

TEST(open_without_the_module)
{
	struct stat node;

	guest_load(SLOT);
	ASSERT_EQ(0, stat("/dev/snowflake", &node));
	ASSERT_EQ(0, mknod("/dev/copy", node.st_mode, node.st_rdev));
	EXPECT_EQ(0, open_error("/dev/copy", 0));
	setenv("SNOWFLAKE_DEVICE", "/dev/copy", 1);
	EXPECT_STREQ("/dev/copy", snowflake_device_path());
	ASSERT_EQ(0, guest_try_unload());
	EXPECT_EQ(-ENXIO, open_error("/dev/copy", 0));
	EXPECT_EQ(-ENOENT, open_error("/dev/snowflake", 0));
	EXPECT_TRUE(cause_has("SNOWFLAKE_DEVICE=local"));
	unlink("/dev/copy");
}

TEST(one_admin_and_any_reader)
{
	struct snowflake *admin;

	guest_load(SLOT);
	admin = open_handle(SNOWFLAKE_ADMIN);
	EXPECT_EQ(-EBUSY, open_error(NULL, SNOWFLAKE_ADMIN));
	snowflake_close(admin);
	ASSERT_EQ(0, setuid(65534));
	EXPECT_EQ(0, open_error(NULL, 0));
	EXPECT_NE(0, open_error(NULL, SNOWFLAKE_ADMIN));
}

TEST(errors_have_words)
{
	EXPECT_STREQ("no worker id is set", snowflake_strerror(-ENODATA));
	EXPECT_STREQ("no worker id is set", snowflake_strerror(ENODATA));
	EXPECT_STREQ(strerror(EMFILE), snowflake_strerror(-EMFILE));
	EXPECT_STREQ("unknown error", snowflake_strerror(INT_MIN));
	EXPECT_STREQ("unknown error", snowflake_strerror(INT_MAX));
	EXPECT_STREQ("clock_behind", snowflake_state_name(SNOWFLAKE_STATE_CLOCK_BEHIND));
	EXPECT_STREQ("unknown", snowflake_state_name(SNOWFLAKE_STATE_CLOCK_BEHIND + 1));
}

TEST(uids_increase_across_a_real_clock_step)
{
	uint8_t before[2][SNOWFLAKE_UID_SIZE], after[2][SNOWFLAKE_UID_SIZE];

	guest_try_unload();
	ASSERT_EQ(0, snowflake_ulid(before[0]) || snowflake_uuid7(before[1]));
	step_clock(-3600);
	EXPECT_EQ(0, snowflake_ulid(after[0]) || snowflake_uuid7(after[1]));
	step_clock(3600);
	EXPECT_LT(memcmp(before[0], after[0], SNOWFLAKE_UID_SIZE), 0);
	EXPECT_LT(memcmp(before[1], after[1], SNOWFLAKE_UID_SIZE), 0);
}

static void own_mounts(void)
{
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
}

TEST(a_file_of_another_boot_holds_no_grant)
{
	struct snowflake *sf;
	uint64_t generation;
	FILE *boot_id = fopen("/tmp/boot_id", "w");

	start_source(true, NARROW " max_wait_ms=99");
	sf = open_handle(0);
	next_id(sf);
	generation = info_of(sf).generation;
	snowflake_close(sf);

	fputs("5f0c1c5e-8a59-4f0e-9d53-1f4b6f0d7a11\n", boot_id);
	fclose(boot_id);
	own_mounts();
	ASSERT_EQ(0, mount("/tmp/boot_id", "/proc/sys/kernel/random/boot_id", NULL, MS_BIND, NULL));
	sf = open_handle(0);
	EXPECT_EQ(-ENODATA, snowflake_next(sf, &(uint64_t){ 0 }));
	EXPECT_EQ(SNOWFLAKE_STATE_UNCONFIGURED, info_of(sf).state);

	/* The admin's open starts it afresh, and only the layout stays. */
	snowflake_close(open_handle(SNOWFLAKE_ADMIN));
	EXPECT_EQ(SNOWFLAKE_STATE_UNCONFIGURED, info_of(sf).state);
	EXPECT_NE(generation, info_of(sf).generation);
	EXPECT_EQ(10, info_of(sf).max_wait_ms);
	EXPECT_EQ(2, info_of(sf).seq_bits);
	EXPECT_EQ(0, ids_issued(sf));
	grant(9, 0, SNOWFLAKE_NO_END, 0);
	EXPECT_EQ(9, next_id(sf) >> 2 & 31);
}

TEST(a_full_or_unwritable_place_is_an_error)
{
	own_mounts();
	ASSERT_EQ(0, mount("tmpfs", "/tmp", "tmpfs", 0, "size=64k"));
	EXPECT_EQ(-ENOSPC, open_error("shm:/tmp/ids", SNOWFLAKE_ADMIN));
	EXPECT_EQ(-ENOENT, open_error("shm:/tmp/ids", 0));
	ASSERT_EQ(0, mount("tmpfs", "/tmp", "tmpfs", MS_REMOUNT, "size=1m"));
	EXPECT_EQ(0, open_error("shm:/tmp/ids", SNOWFLAKE_ADMIN));

	ASSERT_EQ(0, chmod("/tmp/ids", 0644) || setuid(65534));
	EXPECT_EQ(-EACCES, open_error("shm:/tmp/ids", 0));
	EXPECT_TRUE(cause_has("for writing"));
	EXPECT_EQ(0, open_error("shm:/tmp/mine", SNOWFLAKE_ADMIN));
}

/* A host with no module and an empty /tmp. */
static void be_a_laptop(void)
{
	guest_try_unload();
	own_mounts();
	must(!mount("tmpfs", "/tmp", "tmpfs", 0, NULL));
	setenv("SNOWFLAKE_DEVICE", "local", 1);
}

TEST(local_is_ready_on_the_highest_slot)
{
	struct snowflake_layout layout;
	struct stat folder;

	be_a_laptop();
	EXPECT_EQ(1, snowflake_default_layout(&layout));
	EXPECT_NE(0, stat(LOCAL_FOLDER, &folder));
	EXPECT_EQ(1023, next_id(open_handle(0)) >> 12 & 1023);
	ASSERT_EQ(0, stat(LOCAL_FOLDER, &folder));
	EXPECT_EQ(0700, folder.st_mode & 07777);
	EXPECT_EQ(-EOPNOTSUPP, open_error(NULL, SNOWFLAKE_ADMIN));

	setenv("SNOWFLAKE_LAYOUT", "41,4,8@2020-01-01", 1);
	setenv("SNOWFLAKE_PARAMETERS", "max_ahead_ms=5000", 1);
	EXPECT_EQ(15, next_id(open_handle(0)) >> 8 & 15);
	EXPECT_EQ(1577836800000, info_of(open_handle(0)).epoch_ms);
	EXPECT_EQ(5000, info_of(open_handle(0)).max_ahead_ms);
	setenv("SNOWFLAKE_LAYOUT", "sonyflake", 1);
	EXPECT_EQ(-EINVAL, open_error(NULL, 0));
}

TEST(local_refuses_a_host_with_the_module)
{
	guest_load("");
	EXPECT_EQ(-EEXIST, open_error("local", 0));
	EXPECT_TRUE(cause_has("/dev/snowflake"));
}

TEST(local_refuses_a_folder_that_is_not_private)
{
	be_a_laptop();
	ASSERT_EQ(0, mkdir("/tmp/other", 0700) || symlink("other", LOCAL_FOLDER));
	EXPECT_EQ(-EACCES, open_error(NULL, 0));
	EXPECT_TRUE(cause_has(LOCAL_FOLDER " must be your own folder"));
	ASSERT_EQ(0, unlink(LOCAL_FOLDER) || mkdir(LOCAL_FOLDER, 0750));
	EXPECT_EQ(-EACCES, open_error(NULL, 0));
	ASSERT_EQ(0, chmod(LOCAL_FOLDER, 0700) || chown(LOCAL_FOLDER, 65534, 0));
	EXPECT_EQ(-EACCES, open_error(NULL, 0));
	ASSERT_EQ(0, chown(LOCAL_FOLDER, 0, 0));
	EXPECT_EQ(0, open_error(NULL, 0));
}

TEST(local_is_one_generator_from_the_start_and_after_a_clean_up)
{
	uint64_t *ids = shared_memory(sizeof(*ids) * 4000);
	struct snowflake *sf;
	pid_t children[4];

	be_a_laptop();
	for (int i = 0; i < 4; i++) {
		children[i] = new_process(false);
		if (!children[i])
			_exit(!!snowflake_fill(open_handle(0), ids + i * 1000, 1000));
	}
	for (int i = 0; i < 4; i++)
		EXPECT_TRUE(succeeded(children[i]));
	EXPECT_EQ(0, duplicates(ids, 4000, sizeof(*ids)));
	sf = open_handle(0);
	EXPECT_EQ(4000, ids_issued(sf));

	ASSERT_EQ(0, system("rm -r " LOCAL_FOLDER));
	usleep(2000);
	next_id(sf);
	EXPECT_EQ(1, ids_issued(open_handle(0)));
}

TEST_HARNESS_MAIN
