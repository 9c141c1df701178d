// SPDX-License-Identifier: GPL-2.0
/* Parameters, device nodes, load and unload. */
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "harness.h"

TEST(bad_parameter_fails_the_load_and_is_named)
{
	static const char *const cases[][2] = {
		{ "dc=32 worker=0", "dc=32 does not fit" },
		{ "dc=0 worker=32", "worker=32 does not fit" },
		{ "dc=-1 worker=0", "dc must be a decimal" },
		{ "dc=1 worker=4294967295", "worker=4294967295 does not fit" },
		{ "dc=1 worker=0x4", "worker must be a decimal" },
		{ "dc=1 worker=", "worker must be a decimal" },
		{ "dc=1", "but worker is not" },
		{ "worker=4", "but dc is not" },
		{ "dc_bits=0 dc=1 worker=4", "dc=1 does not fit" },
		{ "time_bits=42", "add up to 63" },
		{ "time_bits=0", "time_bits must be" },
		{ "dc_bits=4294967295", "dc_bits must be" },
		{ "time_bits=1 worker_bits=32", "worker_bits must be" },
		{ "time_bits=1 seq_bits=32", "seq_bits must be" },
		{ "epoch_ms=-1", "epoch_ms" },
		{ "epoch_ms=1288834974657000", "epoch_ms must be" },
		{ "max_wait_ms=60001", "max_wait_ms must be" },
		{ "max_ahead_ms=3600001", "max_ahead_ms must be" },
		{ "seq_spread=4097", "seq_spread=4097 does not fit" },
		{ "major=512", "major must be" },
		{ "major=1", "major=1 is not available" },
	};
	int log = log_open();

	guest_try_unload();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		printf("# %s\n", cases[i][0]);
		ASSERT_LT(guest_try_load(cases[i][0]), 0);
		EXPECT_GE(log_count(log, cases[i][1]), 1);
		EXPECT_EQ(-ENOENT, checked(access(DEVICE, F_OK)));
	}
}

TEST(limits_are_accepted)
{
	int fd = fresh_admin(
		"dc=31 worker=31 max_wait_ms=60000 max_ahead_ms=3600000 seq_spread=4096 major=511");

	EXPECT_EQ(1023, next_id(fd) >> 12 & 1023);
}

TEST(epoch_in_seconds_loads_with_a_warning)
{
	int log = log_open();

	fresh("epoch_ms=0");
	fresh("epoch_ms=1577836800000");
	EXPECT_EQ(0, log_count(log, "looks like seconds"));
	EXPECT_GT(next_id(fresh_admin("epoch_ms=1577836800 dc=1 worker=4")), 0);
	EXPECT_EQ(1, log_count(log, "looks like seconds; in milliseconds it is 1577836800000."));
}

TEST(leading_zero_is_decimal)
{
	int fd = fresh_admin("dc=08 worker=010");
	int64_t id = next_id(fd);

	EXPECT_EQ(8, id_dc(id));
	EXPECT_EQ(10, id_worker(id));
}

TEST(dc_folds_into_worker)
{
	int fd = fresh_admin("dc_bits=0 worker_bits=10 worker=1000");

	EXPECT_EQ(1000, next_id(fd) >> 12 & 1023);
}

TEST(layout_for_javascript)
{
	int fd = fresh_admin(
		"epoch_ms=1700000000000 dc_bits=1 worker_bits=3 seq_bits=8 dc=1 worker=5");
	int64_t before = now_ms(), id = next_id(fd), after = now_ms();

	EXPECT_LT(id, 1LL << 53);
	EXPECT_EQ(1 << 3 | 5, id >> 8 & 15);
	EXPECT_GE((id >> 12) + 1700000000000, before);
	EXPECT_LE((id >> 12) + 1700000000000, after);
}

TEST(no_sequence_bits)
{
	int fd = fresh_admin("seq_bits=0 dc=1 worker=4");
	int64_t ids[20];

	ASSERT_EQ(sizeof(ids), read(fd, ids, sizeof(ids)));
	for (int i = 1; i < 20; i++) {
		EXPECT_EQ(1 << 5 | 4, ids[i] & 1023);
		EXPECT_GT(ids[i], ids[i - 1]);
	}
}

TEST(nodes_have_a_fixed_major_and_minors)
{
	struct stat binary, text;

	fresh("major=123");
	ASSERT_EQ(0, stat(DEVICE, &binary));
	ASSERT_EQ(0, stat(TEXT_DEVICE, &text));
	EXPECT_EQ(makedev(123, 0), binary.st_rdev);
	EXPECT_EQ(makedev(123, 1), text.st_rdev);
	EXPECT_EQ(S_IFCHR | 0644, binary.st_mode);
	EXPECT_EQ(S_IFCHR | 0444, text.st_mode);
}

TEST(slot_parameters_are_not_in_sysfs)
{
	fresh("dc=1 worker=4");
	EXPECT_EQ(-ENOENT, checked(access(PARAMS "dc", F_OK)));
	EXPECT_EQ(-ENOENT, checked(access(PARAMS "worker", F_OK)));
	EXPECT_STREQ("1288834974657", slurp(PARAMS "epoch_ms"));
}

TEST(three_parameters_change_at_run_time)
{
	int fd = fresh_admin("");

	EXPECT_EQ(0, spit(PARAMS "max_wait_ms", "1100\n"));
	EXPECT_EQ(0, spit(PARAMS "seq_spread", "16\n"));
	EXPECT_EQ(-EINVAL, spit(PARAMS "max_wait_ms", "60001\n"));
	EXPECT_EQ(-EINVAL, spit(PARAMS "seq_spread", "4097\n"));
	EXPECT_EQ(0, get_info(fd).max_ahead_ms);
	EXPECT_EQ(0, spit(PARAMS "max_ahead_ms", "5000\n"));
	EXPECT_EQ(-EINVAL, spit(PARAMS "max_ahead_ms", "3600001\n"));
	EXPECT_EQ(5000, get_info(fd).max_ahead_ms);
	EXPECT_EQ(1100, get_info(fd).max_wait_ms);
	EXPECT_EQ(16, get_info(fd).seq_spread);
}

TEST(open_file_blocks_unloading)
{
	static const char *const paths[] = { DEVICE, TEXT_DEVICE };

	if (guest_has_driver_built_in())
		SKIP(return, "it needs a reload");
	fresh("dc=1 worker=4");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		int fd = guest_open(paths[i], O_RDONLY);

		EXPECT_EQ(-EWOULDBLOCK, guest_try_unload());
		close(fd);
	}
	EXPECT_EQ(0, guest_try_unload());
	EXPECT_EQ(-ENOENT, checked(access(DEVICE, F_OK)));
	EXPECT_EQ(-ENOENT, checked(access(TEXT_DEVICE, F_OK)));
	EXPECT_EQ(-ENOENT, checked(access("/sys/class/snowflake", F_OK)));
}

TEST(reload_goes_on_with_larger_ids_and_a_new_generation)
{
	uint64_t generation = 0;
	int64_t last = 0;

	fresh("");
	for (int i = 0; i < 5; i++) {
		int64_t id;
		int fd;

		guest_load("dc=1 worker=4");
		fd = guest_open(DEVICE, O_RDONLY);
		id = next_id(fd);
		EXPECT_GT(id_ms(id), id_ms(last));
		EXPECT_NE(generation, get_info(fd).generation);
		generation = get_info(fd).generation;
		last = id;
		close(fd);
	}
}

TEST_HARNESS_MAIN
