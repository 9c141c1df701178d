// SPDX-License-Identifier: GPL-2.0
/* /dev/snowflake: open, and copying ids to the reader with no lock held. */
#include <linux/capability.h>
#include <linux/compat.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "nodes.h"
#include "percpu.h"
#include "reader.h"

#define SF_BOUNCE_IDS 64

/* 1 while a file is open for writing. */
static atomic_t sf_writer;

static int sf_device_open(struct inode *inode, struct file *file)
{
	bool writer = file->f_mode & FMODE_WRITE;
	struct sf_reader *reader;

	if (writer && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	reader = kzalloc(sizeof(*reader), GFP_KERNEL_ACCOUNT);
	if (!reader)
		return -ENOMEM;
	if (writer && atomic_xchg(&sf_writer, 1)) {
		kfree(reader);
		return -EBUSY;
	}
	sf_reader_init(reader);
	file->private_data = reader;
	file->f_mode |= FMODE_NOWAIT;
	return 0;
}

static int sf_device_release(struct inode *inode, struct file *file)
{
	sf_reader_destroy(file->private_data);
	kfree(file->private_data);
	if (file->f_mode & FMODE_WRITE)
		atomic_set(&sf_writer, 0);
	return 0;
}

/* Both copies return the number of whole ids that arrived. */
static u32 sf_copy_to_user(const struct sf_run *run, u64 __user *to)
{
	u64 id = run->first, end = id + run->count;
	int i;

	if (!user_write_access_begin(to, run->count * sizeof(id)))
		return 0;
	for (; end - id >= 16; to += 16) {
#pragma GCC unroll 16
		for (i = 0; i < 16; i++, id++)
			unsafe_put_user(id, to + i, out);
	}
	for (; id != end; id++, to++)
		unsafe_put_user(id, to, out);
out:
	user_write_access_end();
	return id - run->first;
}

static noinline_for_stack u32 sf_copy_to_iter(const struct sf_run *run, struct iov_iter *to)
{
	u64 ids[SF_BOUNCE_IDS];
	u32 done = 0;

	while (done < run->count) {
		u32 count = min_t(u32, run->count - done, SF_BOUNCE_IDS);
		size_t bytes;
		u32 i;

		for (i = 0; i < count; i++)
			ids[i] = run->first + done + i;
		bytes = copy_to_iter(ids, count * sizeof(*ids), to);
		done += bytes / sizeof(*ids);
		if (bytes != count * sizeof(*ids)) {
			iov_iter_revert(to, bytes % sizeof(*ids));
			break;
		}
	}
	return done;
}

/* Reads into @iter, or into @buf if there is none. An id that was cut is never put back. */
static noinline ssize_t sf_read_ids(struct sf_reader *reader, u64 __user *buf,
				    struct iov_iter *iter, size_t size, bool nonblock)
{
	size_t want = size / sizeof(u64), done = 0;
	struct sf_run run;
	u32 copied;
	int err;

	if (!want)
		return size ? -EINVAL : 0;
	for (;;) {
		err = sf_reader_take(reader, want - done, nonblock, &run);
		if (err)
			break;
		copied = iter ? sf_copy_to_iter(&run, iter) : sf_copy_to_user(&run, buf + done);
		done += copied;
		if (copied < run.count) {
			err = -EFAULT;
			break;
		}
		if (done == want || signal_pending(current))
			break;
		cond_resched();
	}
	return done ? done * sizeof(u64) : err;
}

static noinline ssize_t sf_read_plain(struct file *file, char __user *buf, size_t size)
{
	return sf_read_ids(file->private_data, (u64 __user *)buf, NULL, size,
			   file->f_flags & O_NONBLOCK);
}

/* Most reads are of one id, and would cost a quarter more if they went through read_iter. */
static ssize_t sf_device_read(struct file *file, char __user *buf, size_t size, loff_t *pos)
{
	struct sf_reader *reader = file->private_data;
	s64 id;

	if (size != sizeof(id))
		return sf_read_plain(file, buf, size);
	id = sf_percpu_take_one(&reader->consumer);
	if (unlikely(id < 0))
		return sf_read_plain(file, buf, sizeof(id));
	return put_user(id, (s64 __user *)buf) ?: (int)sizeof(id);
}

static ssize_t sf_device_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	return sf_read_ids(iocb->ki_filp->private_data, NULL, to, iov_iter_count(to),
			   sf_iocb_is_nonblocking(iocb));
}

static __poll_t sf_device_poll(struct file *file, poll_table *table)
{
	return sf_reader_poll(file->private_data, file, table);
}

/* Offsets are ignored, not refused: Java, Go, Node and PostgreSQL seek or pread. */
const struct file_operations sf_device_fops = {
	.owner = THIS_MODULE,
	.open = sf_device_open,
	.release = sf_device_release,
	.llseek = noop_llseek,
	.read = sf_device_read,
	.read_iter = sf_device_read_iter,
	.poll = sf_device_poll,
	.unlocked_ioctl = sf_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
