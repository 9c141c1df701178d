// SPDX-License-Identifier: MIT
/* The file of shm:PATH: making it, and files that are wrong, damaged, copied or removed. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <kselftest_harness.h>

#include "common.h"
#include "shm/format.h"

static const char *path;
static uint64_t id;

/* clang-format off */
FIXTURE(file) {};
/* clang-format on */

FIXTURE_SETUP(file)
{
	path = name_new_file();
}

FIXTURE_TEARDOWN(file)
{
	remove_folder();
}

#define CASE(name) TEST_F_TIMEOUT(file, name, TIMEOUT)

static void write_at(off_t offset, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0600);

	must(pwrite(fd, bytes, size, offset) == (ssize_t)size && !close(fd));
}

static struct stat status_of_file(void)
{
	struct stat status;

	must(!stat(path, &status));
	return status;
}

static struct shm_file *map_file(void)
{
	void *file = mmap(NULL, sizeof(struct shm_file), PROT_READ | PROT_WRITE, MAP_SHARED,
			  open(path, O_RDWR), 0);

	must(file != MAP_FAILED);
	return file;
}

/* A handle looks at its file once in each millisecond. */
static void await_next_ms(void)
{
	for (int64_t ms = wall_ms(); wall_ms() == ms;)
		usleep(200);
}

CASE(only_an_admin_makes_it)
{
	EXPECT_EQ(-ENOENT, open_error(NULL, 0));
	EXPECT_TRUE(cause_has(path) && cause_has("snowflakectl set"));
	EXPECT_NE(0, access(path, F_OK));
	umask(077);
	EXPECT_EQ(0, open_error(NULL, SNOWFLAKE_ADMIN));
	EXPECT_EQ(0660, status_of_file().st_mode & 07777);
	EXPECT_EQ(-ENODATA, snowflake_next(open_handle(0), &id));
}

CASE(an_empty_file_keeps_its_mode)
{
	write_at(0, "", 0);
	EXPECT_EQ(-ENOENT, open_error(NULL, 0));
	EXPECT_TRUE(cause_has("empty"));
	grant(4, 0, SNOWFLAKE_NO_END, 0);
	EXPECT_EQ(0600, status_of_file().st_mode & 07777);
	EXPECT_EQ(4, id_worker(next_id(open_handle(0))));
}

CASE(wrong_names_have_their_causes)
{
	char name[300];

	EXPECT_EQ(-EINVAL, open_error("shm:", SNOWFLAKE_ADMIN));
	EXPECT_EQ(-ENOTTY, open_error("shm:/dev/null", SNOWFLAKE_ADMIN));
	EXPECT_EQ(-EISDIR, open_error("shm:/tmp", 0));
	snprintf(name, sizeof(name), "shm:%s/\n%0200d", path, 0);
	EXPECT_EQ(-ENOENT, open_error(name, SNOWFLAKE_ADMIN));
	EXPECT_TRUE(cause_has("/?00") && cause_has("its folder does not exist"));

	EXPECT_EQ(-EPROTONOSUPPORT, open_error("loan+http://a.invalid,http://b.invalid", 0));
	EXPECT_EQ(-EPROTONOSUPPORT, open_error("Loan+HTTPS://ids.invalid", 0));
	EXPECT_EQ(-EPROTONOSUPPORT, open_error("HTTPS://user:secret@ids.invalid", 0));
	EXPECT_TRUE(cause_has("cannot open a URL: libsnowflake does not speak HTTP"));
	EXPECT_EQ(SNOWFLAKE_SOURCE_SHM, snowflake_source_kind(NULL));
	EXPECT_EQ(SNOWFLAKE_SOURCE_LOCAL, snowflake_source_kind("local"));
	EXPECT_EQ(SNOWFLAKE_SOURCE_DEVICE, snowflake_source_kind("./local"));

	ASSERT_EQ(0, mkfifo(path, 0600));
	EXPECT_EQ(-ENOTTY, open_error(NULL, 0));
	ASSERT_EQ(0, unlink(path) || symlink("elsewhere", path));
	EXPECT_EQ(-ELOOP, open_error(NULL, SNOWFLAKE_ADMIN));

	ASSERT_EQ(0, unlink(path) || open_error(NULL, SNOWFLAKE_ADMIN));
	EXPECT_EQ(-ENOTTY, open_error(path, 0));
	EXPECT_TRUE(cause_has("shm:"));
}

CASE(a_foreign_or_newer_file_is_left_alone)
{
	write_at(0, "id,name\n", 8);
	for (unsigned int flags = 0; flags <= SNOWFLAKE_ADMIN; flags += SNOWFLAKE_ADMIN) {
		EXPECT_EQ(-ENOTTY, open_error(NULL, flags));
		EXPECT_TRUE(cause_has("not a snowflake generator's file"));
	}
	EXPECT_EQ(8, status_of_file().st_size);

	write_at(0, "snowflake-shm 3\n", 16);
	EXPECT_EQ(-EPROTO, open_error(NULL, 0));
	EXPECT_EQ(-EPROTO, open_error(NULL, SNOWFLAKE_ADMIN));
	EXPECT_EQ(16, status_of_file().st_size);
}

CASE(a_truncated_file_is_refused)
{
	static const off_t sizes[] = { sizeof(struct shm_file) - 1, 4096, 48, 47, 16, 15, 1 };
	struct snowflake *sf;

	grant(4, 0, SNOWFLAKE_NO_END, 0);
	sf = open_handle(0);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(0, truncate(path, sizes[i]));
		EXPECT_EQ(-EUCLEAN, open_error(NULL, 0));
		EXPECT_EQ(-EUCLEAN, open_error(NULL, SNOWFLAKE_ADMIN));
		EXPECT_TRUE(cause_has("truncated"));
	}
	ASSERT_EQ(0, truncate(path, 0));
	await_next_ms();
	EXPECT_EQ(-EUCLEAN, snowflake_next(sf, &id));
}

CASE(any_changed_bit_of_the_generator_is_noticed)
{
	struct snowflake *sf;
	struct shm_file *file;
	struct shm_cell *cell;

	grant(4, 0, SNOWFLAKE_NO_END, 0);
	sf = open_handle(0);
	next_id(sf);
	file = map_file();
	cell = &file->cells[file->head % SHM_CELLS];
	for (size_t bit = 0; bit < SHM_CORE_WORDS * 64; bit++) {
		cell->core[bit / 64] ^= 1ULL << bit % 64;
		ASSERT_EQ(-EUCLEAN, snowflake_next(sf, &id));
		cell->core[bit / 64] ^= 1ULL << bit % 64;
	}

	/* So is a whole generator that is out of date. */
	memcpy(cell, &file->cells[cell->previous], sizeof(*cell));
	EXPECT_EQ(-EUCLEAN, snowflake_next(sf, &id));
	EXPECT_EQ(-EUCLEAN, open_error(NULL, SNOWFLAKE_ADMIN));
	EXPECT_TRUE(cause_has("damaged"));
}

CASE(cells_that_dead_processes_left_are_taken_over)
{
	struct snowflake *sf;
	struct shm_file *file;

	grant(4, 0, SNOWFLAKE_NO_END, 0);
	sf = open_handle(0);
	id = next_id(sf);
	file = map_file();
	for (int round = 0; round < 3; round++) {
		/* The current cell then has the oldest ticket of all. */
		for (size_t i = 0; i < SHM_CELLS; i++)
			if (i != file->head % SHM_CELLS)
				file->cells[i].ticket = ++file->tickets;
		for (int i = 0; i < 10; i++) {
			size_t current = file->head % SHM_CELLS;
			uint64_t last = id;

			id = next_id(sf);
			ASSERT_GT(id, last);
			ASSERT_NE(current, file->head % SHM_CELLS);
		}
	}
}

CASE(a_copy_holds_no_grant)
{
	char command[200];

	grant(4, 0, SNOWFLAKE_NO_END, 0);
	snprintf(command, sizeof(command), "cp %s %s.new && mv %s.new %s", path, path, path, path);
	ASSERT_EQ(0, system(command));
	EXPECT_EQ(-ENODATA, snowflake_next(open_handle(0), &id));
}

CASE(readers_leave_a_removed_file_for_its_successor)
{
	struct snowflake *sf, *admin;
	struct snowflake_info info;

	grant(4, 0, SNOWFLAKE_NO_END, 0);
	sf = open_handle(0);
	admin = open_handle(SNOWFLAKE_ADMIN);
	ASSERT_EQ(0, unlink(path));
	await_next_ms();
	EXPECT_EQ(-EIDRM, snowflake_next(sf, &id));

	for (int i = 0; i < 20; i++) {
		unlink(path);
		grant(4, 0, SNOWFLAKE_NO_END, 0);
		ASSERT_GT(next_id(open_handle(0)), id);
		id = next_id(sf);
		ASSERT_EQ(2, ids_issued(sf));
	}
	EXPECT_EQ(-EIDRM, snowflake_get_info(admin, &info, sizeof(info)));

	ASSERT_EQ(0, unlink(path));
	setenv("SNOWFLAKE_LAYOUT", "41,5,5,12@2020-01-01", 1);
	grant(4, 0, SNOWFLAKE_NO_END, 0);
	EXPECT_EQ(-EMEDIUMTYPE, snowflake_next(sf, &id));
}

CASE(the_layout_of_a_new_file)
{
	static const char *const impossible[] = {
		"discord", "sonyflake", "seata", "41,5,5,12", "nonsense", "41,10,12@now-1d",
	};
	struct snowflake_layout layout;
	struct snowflake_info info;

	for (size_t i = 0; i < ARRAY_SIZE(impossible); i++) {
		setenv("SNOWFLAKE_LAYOUT", impossible[i], 1);
		EXPECT_EQ(-EINVAL, open_error(NULL, SNOWFLAKE_ADMIN));
		EXPECT_TRUE(cause_has("SNOWFLAKE_LAYOUT: "));
		ASSERT_NE(0, access(path, F_OK));
	}
	EXPECT_EQ(-EINVAL, snowflake_default_layout(&layout));

	setenv("SNOWFLAKE_LAYOUT", " 41,10,12@2020-01-01\r", 1);
	info = info_of(open_handle(SNOWFLAKE_ADMIN));
	EXPECT_EQ(0, info.dc_bits);
	EXPECT_EQ(10, info.worker_bits);
	EXPECT_EQ(1577836800000, info.epoch_ms);
	setenv("SNOWFLAKE_LAYOUT", "41,10,0,12@1577836800000", 1);
	EXPECT_EQ(0, open_error(NULL, 0));
}

CASE(an_admin_sets_the_parameters_all_or_none)
{
	static const char *const bad[] = {
		"max_wait_ms=1 max_ahead_ms=3600001", "max_wait_ms=60001", "seq_spread=4097",
		"max_wait_ms=1 max_ahead_ms=5s",      "max_ahead_ms=-1",   "max_ahead_ms=",
		"max_ahead_ms=99999999999999999999",  "max_ahead=5000",	   "worker=4",
	};
	struct snowflake *sf;

	setenv("SNOWFLAKE_PARAMETERS", "\"max_ahead_ms=3600000, max_wait_ms=020\"\r", 1);
	EXPECT_EQ(0, open_error(NULL, SNOWFLAKE_ADMIN));
	setenv("SNOWFLAKE_PARAMETERS", "seq_spread=4096", 1);
	sf = open_handle(0);
	EXPECT_EQ(0, info_of(sf).seq_spread);
	EXPECT_EQ(0, open_error(NULL, SNOWFLAKE_ADMIN));

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		setenv("SNOWFLAKE_PARAMETERS", bad[i], 1);
		EXPECT_EQ(-EINVAL, open_error(NULL, SNOWFLAKE_ADMIN));
		EXPECT_TRUE(cause_has("SNOWFLAKE_PARAMETERS: "));
	}
	EXPECT_EQ(3600000, info_of(sf).max_ahead_ms);
	EXPECT_EQ(20, info_of(sf).max_wait_ms);
	EXPECT_EQ(4096, info_of(sf).seq_spread);
}

CASE(the_table_of_slots_has_a_limit)
{
	struct snowflake_set set = { .not_after_ms = SNOWFLAKE_NO_END };
	struct snowflake *admin;

	setenv("SNOWFLAKE_LAYOUT", "41,13,9@2020-01-01", 1);
	admin = open_handle(SNOWFLAKE_ADMIN);
	set.generation = info_of(admin).generation;
	for (; set.worker < SHM_SLOTS; set.worker++)
		ASSERT_EQ(0, snowflake_set_grant(admin, &set, sizeof(set)));
	EXPECT_EQ(-ENOMEM, snowflake_set_grant(admin, &set, sizeof(set)));
	set.worker = 0;
	EXPECT_EQ(0, snowflake_set_grant(admin, &set, sizeof(set)));
}

CASE(refused_grants_use_up_none_of_its_slots)
{
	struct snowflake_set set = { .not_after_ms = SNOWFLAKE_NO_END };
	struct snowflake *admin;

	setenv("SNOWFLAKE_LAYOUT", "41,14,8@2020-01-01", 1);
	admin = open_handle(SNOWFLAKE_ADMIN);
	set.generation = info_of(admin).generation - 1;
	for (set.worker = 0; set.worker < SHM_SLOTS; set.worker++)
		ASSERT_EQ(-ECANCELED, snowflake_set_grant(admin, &set, sizeof(set)));
	set.generation++;
	EXPECT_EQ(0, snowflake_set_grant(admin, &set, sizeof(set)));
	snowflake_close(admin);
}

TEST_HARNESS_MAIN
