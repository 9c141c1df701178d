// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/snowflake-text: a file of one line, which a read at offset 0 makes anew.
 * A buffered reader cannot read ahead in it, so fork() has no unused ids to copy.
 */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "nodes.h"
#include "reader.h"

struct sf_text {
	struct sf_reader reader;
	struct mutex lock; /* guards the rest; never held while waiting for an id */
	char line[sizeof("9223372036854775807\n")];
	size_t length;
	size_t sent;
	pid_t owner; /* the process that began the line */
	bool torn; /* some line was replaced when only its start had been read */
};

static int sf_text_open(struct inode *inode, struct file *file)
{
	struct sf_text *text;

	if (file->f_mode & FMODE_WRITE)
		return -EACCES;
	text = kzalloc(sizeof(*text), GFP_KERNEL_ACCOUNT);
	if (!text)
		return -ENOMEM;
	sf_reader_init(&text->reader);
	mutex_init(&text->lock);
	file->private_data = text;
	return 0;
}

static int sf_text_release(struct inode *inode, struct file *file)
{
	struct sf_text *text = file->private_data;

	sf_reader_destroy(&text->reader);
	mutex_destroy(&text->lock);
	kfree(text);
	return 0;
}

static void sf_text_begin(struct sf_text *text, s64 id)
{
	lockdep_assert_held(&text->lock);
	if (text->sent && text->sent < text->length)
		text->torn = true;
	text->length = scnprintf(text->line, sizeof(text->line), "%lld\n", id);
	text->sent = 0;
	text->owner = current->tgid;
}

/*
 * Readers that share this file must not each get a piece of a line: the pieces
 * would look like ids. So only the process that began a line may go on with it,
 * from where it stopped. Once a line was torn, any thread that asks for a rest
 * may be holding the start of that one.
 */
static ssize_t sf_text_send(struct sf_text *text, loff_t *pos, struct iov_iter *to)
{
	bool stranger = text->owner != current->tgid;
	size_t copied;

	lockdep_assert_held(&text->lock);
	if (*pos >= text->length)
		return text->torn && stranger ? -ESPIPE : 0;
	if (*pos && (*pos != text->sent || stranger || text->torn))
		return -ESPIPE;

	copied = copy_to_iter(text->line + text->sent, text->length - text->sent, to);
	text->sent += copied;
	*pos += copied;
	return copied ?: -EFAULT;
}

static ssize_t sf_text_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct sf_text *text = iocb->ki_filp->private_data;
	bool new_line = !iocb->ki_pos;
	struct sf_run run;
	ssize_t ret;

	if (!iov_iter_count(to))
		return 0;
	if (new_line) {
		ret = sf_reader_take(&text->reader, 1, sf_iocb_is_nonblocking(iocb), &run);
		if (ret)
			return ret;
	}

	if (mutex_lock_interruptible(&text->lock))
		return -ERESTARTSYS;
	if (new_line)
		sf_text_begin(text, run.first);
	ret = sf_text_send(text, &iocb->ki_pos, to);
	mutex_unlock(&text->lock);
	return ret;
}

static __poll_t sf_text_poll(struct file *file, poll_table *table)
{
	struct sf_text *text = file->private_data;
	__poll_t events = sf_reader_poll(&text->reader, file, table);

	/* Only the start of a line can wait or fail. */
	return data_race(file->f_pos) ? EPOLLIN | EPOLLRDNORM : events;
}

const struct file_operations sf_text_fops = {
	.owner = THIS_MODULE,
	.open = sf_text_open,
	.release = sf_text_release,
	.llseek = default_llseek,
	.read_iter = sf_text_read_iter,
	.poll = sf_text_poll,
};
