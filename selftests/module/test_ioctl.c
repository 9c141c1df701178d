// SPDX-License-Identifier: GPL-2.0
/* Who may change the grant, and every ioctl's bad input. */
#include <linux/capability.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "harness.h"

#define RESIZED(cmd, size) _IOC(_IOC_DIR(cmd), _IOC_TYPE(cmd), _IOC_NR(cmd), (size))

/* clang-format off */
FIXTURE(request) {
	int fd;
	struct snowflake_info before;
	union {
		struct snowflake_set set;
		struct snowflake_extend extend;
		struct snowflake_revoke revoke;
		unsigned char bytes[4096];
	} *arg;
};

FIXTURE_VARIANT(request) {
	unsigned int cmd;
	unsigned int released; /* the request number in the first release */
	size_t flags_at;
};

FIXTURE_VARIANT_ADD(request, info) { SNOWFLAKE_IOC_INFO, 0x8078d700, 0 };
FIXTURE_VARIANT_ADD(request, stats) { SNOWFLAKE_IOC_STATS, 0x8050d701, 0 };
FIXTURE_VARIANT_ADD(request, set) {
	SNOWFLAKE_IOC_SET, 0xc038d702, offsetof(struct snowflake_set, flags)
};

FIXTURE_VARIANT_ADD(request, extend) {
	SNOWFLAKE_IOC_EXTEND, 0x4018d703, offsetof(struct snowflake_extend, flags)
};

FIXTURE_VARIANT_ADD(request, revoke) {
	SNOWFLAKE_IOC_REVOKE, 0xc018d704, offsetof(struct snowflake_revoke, flags)
};

/* clang-format on */

/* Leaves a valid request, which would change the grant, in a page of its own. */
FIXTURE_SETUP(request)
{
	self->fd = fresh_admin("");
	ASSERT_EQ(0, set_window(self->fd, 4, 0, now_ms() + HOUR_MS, 0));
	self->before = get_info(self->fd);
	self->arg = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, self->arg);
	self->arg->set.generation = self->before.generation;
	if (variant->cmd == SNOWFLAKE_IOC_SET)
		self->arg->set.not_after_ms = SNOWFLAKE_NO_END;
	if (variant->cmd == SNOWFLAKE_IOC_EXTEND)
		self->arg->extend.not_after_ms = SNOWFLAKE_NO_END;
}

FIXTURE_TEARDOWN(request)
{
}

static bool unchanged(int fd, const struct snowflake_info *before)
{
	struct snowflake_info info = get_info(fd);

	info.now_ms = before->now_ms;
	return !memcmp(&info, before, sizeof(info));
}

TEST_F(request, bad_input_changes_nothing)
{
	unsigned int cmd = variant->cmd, size = _IOC_SIZE(cmd);
	int fd = self->fd, reader = guest_open(DEVICE, O_RDONLY);
	bool changes = _IOC_DIR(cmd) & _IOC_WRITE;
	unsigned char *bytes = self->arg->bytes;

	EXPECT_EQ(-EINVAL, checked(ioctl(fd, RESIZED(cmd, 0), bytes)));
	EXPECT_EQ(-EINVAL,
		  checked(ioctl(fd, RESIZED(cmd, _IOC_SIZE(variant->released) - 1), bytes)));
	EXPECT_EQ(-EFAULT, checked(ioctl(fd, cmd, NULL)));
	EXPECT_EQ(-EFAULT, checked(ioctl(fd, cmd, (void *)-4096L)));
	EXPECT_EQ(-ENOTTY, checked(ioctl(fd, cmd ^ _IOC(_IOC_READ, 0, 0, 0), bytes)));
	EXPECT_EQ(-ENOTTY, checked(ioctl(fd, cmd ^ _IOC(0, 1, 0, 0), bytes)));
	EXPECT_EQ(-ENOTTY, checked(ioctl(fd, cmd + _IOC(0, 0, 5, 0), bytes)));
	EXPECT_EQ(-ENOTTY, checked(ioctl(guest_open(TEXT_DEVICE, O_RDONLY), cmd, bytes)));

	if (_IOC_DIR(cmd) & _IOC_READ) {
		ASSERT_EQ(0, mprotect(bytes, 4096, PROT_READ));
		EXPECT_EQ(-EFAULT, checked(ioctl(fd, cmd, bytes)));
		ASSERT_EQ(0, mprotect(bytes, 4096, PROT_READ | PROT_WRITE));
	}
	if (changes) {
		EXPECT_EQ(-EBADF, checked(ioctl(reader, cmd, bytes)));

		/* Every bit of the flags, of the padding and of a longer struct's tail. */
		for (size_t bit = variant->flags_at * 8; bit < (size + 8) * 8; bit++) {
			if (cmd == SNOWFLAKE_IOC_SET && bit == variant->flags_at * 8)
				continue;
			bytes[bit / 8] = 1 << bit % 8;
			EXPECT_EQ(-EINVAL, checked(ioctl(fd, RESIZED(cmd, size + 8), bytes)));
			bytes[bit / 8] = 0;
		}
	}
	EXPECT_TRUE(unchanged(fd, &self->before));

	EXPECT_EQ(0, ioctl(changes ? fd : reader, cmd, bytes));
	EXPECT_EQ(!changes, unchanged(fd, &self->before));
}

TEST_F(request, longer_struct_is_accepted_and_its_tail_zeroed)
{
	unsigned int cmd = variant->cmd, size = _IOC_SIZE(cmd);
	unsigned char *bytes = self->arg->bytes;

	if (!(_IOC_DIR(cmd) & _IOC_WRITE))
		memset(bytes, 0xa5, 1000);
	bytes[1000] = 0xa5;
	ASSERT_EQ(0, ioctl(self->fd, RESIZED(cmd, 1000), bytes));
	for (size_t i = size; i < 1000; i++)
		ASSERT_EQ(0, bytes[i]);
	EXPECT_EQ(0xa5, bytes[1000]);
}

TEST_F(request, released_size_works_and_nothing_past_it_is_touched)
{
	size_t size = _IOC_SIZE(variant->released), rest = offsetof(struct snowflake_info, last_ms);
	bool changes = _IOC_DIR(variant->cmd) & _IOC_WRITE;
	unsigned char *bytes = self->arg->bytes, whole[256];

	memset(bytes + size, 0xa5, 64);
	ASSERT_EQ(0, ioctl(self->fd, variant->released, bytes));
	for (size_t i = size; i < size + 64; i++)
		ASSERT_EQ(0xa5, bytes[i]);
	EXPECT_EQ(!changes, unchanged(self->fd, &self->before));
	if (!changes) {
		ASSERT_EQ(0, ioctl(self->fd, variant->cmd, whole));
		EXPECT_EQ(0, memcmp(bytes, whole, offsetof(struct snowflake_info, now_ms)));
		EXPECT_EQ(0, memcmp(bytes + rest, whole + rest, size - rest));
	}
}

TEST(values_out_of_range)
{
	int fd = fresh_admin("dc=1 worker=4");
	struct snowflake_info before = get_info(fd);
	struct snowflake_set set = { .generation = before.generation, .dc = 32 };
	struct snowflake_revoke revoke = { .generation = before.generation, .end_ms = 1 };

	EXPECT_EQ(-EDOM, checked(ioctl(fd, SNOWFLAKE_IOC_SET, &set)));
	EXPECT_EQ(-EDOM, set_worker(fd, 32));
	EXPECT_EQ(-EDOM, set_worker(fd, UINT32_MAX));
	EXPECT_EQ(-EINVAL, set_window(fd, 4, -1, SNOWFLAKE_NO_END, 0));
	EXPECT_EQ(-EINVAL, set_window(fd, 4, 1001, 1000, 0));
	EXPECT_EQ(-EINVAL, extend_grant(fd, -1));
	EXPECT_EQ(-EINVAL, checked(ioctl(fd, SNOWFLAKE_IOC_REVOKE, &revoke)));
	EXPECT_TRUE(unchanged(fd, &before));

	set.dc = 31;
	set.worker = 31;
	EXPECT_EQ(0, ioctl(fd, SNOWFLAKE_IOC_SET, &set));
}

TEST(one_writer_at_a_time)
{
	int fd = fresh_admin("dc=1 worker=4"), copy = dup(fd);

	EXPECT_EQ(-EBUSY, checked(open(DEVICE, O_RDWR)));
	close(guest_open(DEVICE, O_RDONLY));
	close(fd);
	EXPECT_EQ(-EBUSY, checked(open(DEVICE, O_WRONLY)));
	close(copy);
	EXPECT_EQ(0, set_worker(guest_open(DEVICE, O_WRONLY), 9));
}

TEST(anyone_may_read)
{
	char line[32];

	fresh("dc=1 worker=4");
	ASSERT_EQ(0, setuid(65534));
	EXPECT_GT(next_id(guest_open(DEVICE, O_RDONLY)), 0);
	EXPECT_EQ(20, read(guest_open(TEXT_DEVICE, O_RDONLY), line, sizeof(line)));
	EXPECT_EQ(-EACCES, checked(open(DEVICE, O_RDWR)));
}

TEST(root_needs_cap_sys_admin_to_write)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[2];

	fresh("dc=1 worker=4");
	ASSERT_EQ(0, syscall(SYS_capget, &header, caps));
	caps[0].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	ASSERT_EQ(0, syscall(SYS_capset, &header, caps));
	EXPECT_EQ(-EPERM, checked(open(DEVICE, O_RDWR)));
	EXPECT_EQ(-EPERM, checked(open(DEVICE, O_WRONLY)));
}

TEST(root_of_a_user_namespace_may_not_write)
{
	fresh("dc=1 worker=4");
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	EXPECT_EQ(-EPERM, checked(open(DEVICE, O_RDWR)));
	EXPECT_GT(next_id(guest_open(DEVICE, O_RDONLY)), 0);
}

TEST(descriptor_keeps_its_right_after_a_drop_of_privileges)
{
	int fd = fresh_admin("");

	ASSERT_EQ(0, setuid(65534));
	EXPECT_EQ(0, set_worker(fd, 4));
}

TEST_HARNESS_MAIN
