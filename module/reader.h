/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_READER_H
#define _SNOWFLAKE_READER_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/poll.h>

#include "generator.h"

/* An open file of either device. */
struct sf_reader {
	struct sf_consumer consumer;
	struct hrtimer timer; /* wakes @pollers when a wait is over */
	wait_queue_head_t pollers;
};

void sf_reader_init(struct sf_reader *reader);
void sf_reader_destroy(struct sf_reader *reader);
int sf_reader_take(struct sf_reader *reader, size_t want, bool nonblock, struct sf_run *run);
__poll_t sf_reader_poll(struct sf_reader *reader, struct file *file, poll_table *table);

static inline bool sf_iocb_is_nonblocking(const struct kiocb *iocb)
{
	return (iocb->ki_flags & IOCB_NOWAIT) || (iocb->ki_filp->f_flags & O_NONBLOCK);
}

#endif /* _SNOWFLAKE_READER_H */
