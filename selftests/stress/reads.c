// SPDX-License-Identifier: MIT
/* The fuzzer's readers, and the promises that can be judged as each read returns. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fuzz.h"

atomic_uint read_errors[ERRNOS];

/* The world just before a read. */
struct call {
	struct shared_file *file; /* or NULL, for a file that is not shared */
	int fd;
	bool may_fault;
	unsigned int steps, reopens;
	int64_t floor, newest_ms, wall_ms;
	struct span span;
};

static struct call begin(struct shared_file *file, int fd)
{
	struct call call = { .file = file, .fd = fd };

	if (file) {
		call.reopens = file->reopened.done;
		call.floor = file->floor[call.reopens];
	}
	call.newest_ms = this_round.newest_ms;
	call.steps = this_round.clock.done;
	call.wall_ms = wall_ms();
	call.span.began = ticks();
	return call;
}

static struct call begin_on_any_file(struct thread *self)
{
	struct shared_file *file = &this_round.files[pick(self, FILES)];

	return pick(self, 3) ? begin(file, file->fd) : begin(NULL, self->fd);
}

static void check_truthful(const struct call *call, const uint64_t *ids, size_t count)
{
	int64_t now_ms = wall_ms(), lead_ms = this_round.rides ? AHEAD_MS : 0;
	int64_t unstepped_ms = (clock_ns(CLOCK_BOOTTIME) + this_round.boot_ns) / NS_PER_MS;

	if (id_ms(&this_round.layout, ids[count - 1]) > unstepped_ms)
		fail("id %" PRIu64 " is ahead of a clock that was never set back", ids[count - 1]);
	if (this_round.clock.begun != call->steps)
		return;
	for (size_t i = 0; i < count; i++) {
		int64_t ms = id_ms(&this_round.layout, ids[i]);

		if (ms < call->wall_ms || ms > now_ms + lead_ms)
			fail("a read from %" PRId64 " to %" PRId64 " got an id of %" PRId64,
			     call->wall_ms, now_ms, ms);
	}
}

static void check_ordered(const struct call *call, const uint64_t *ids, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (ids[i] <= ids[i - 1])
			fail("one read got %" PRIu64 " after %" PRIu64, ids[i], ids[i - 1]);

	if (id_ms(&this_round.layout, ids[0]) < call->newest_ms)
		fail("id %" PRIu64 " is older than a read that had ended", ids[0]);
	raise_to(&this_round.newest_ms, id_ms(&this_round.layout, ids[count - 1]));

	if (!call->file || call->file->reopened.begun != call->reopens)
		return;
	if ((int64_t)ids[0] < call->floor)
		fail("one file got %" PRIu64 " after %" PRId64, ids[0], call->floor - 1);
	raise_to(&call->file->floor[call->reopens], ids[count - 1] + 1);
}

static void end(struct thread *self, struct call *call, const uint64_t *ids, size_t size,
		ssize_t got)
{
	call->span.ended = ticks();
	if (got < 0) {
		read_errors[errno]++;
		if (size < sizeof(*ids))
			EXPECT_ERRNO("a read of less than one id", EINVAL);
		else if (errno != EFAULT || !call->may_fault)
			EXPECT_ERRNO("read", EAGAIN, EINTR, ENODATA, EKEYEXPIRED, ERANGE, ETIME);
		return;
	}
	if (got % sizeof(*ids) || (size_t)got > size || (!got && size))
		fail("a read of %zu bytes returned %zd", size, got);
	if (!got)
		return;
	check_truthful(call, ids, got / sizeof(*ids));
	if (!this_round.rewinds)
		check_ordered(call, ids, got / sizeof(*ids));
	ledger_add_ids(&self->ledger, ids, got / sizeof(*ids), call->span);
}

/* Up to two milliseconds' worth, in bytes. */
static size_t bulk_size(struct thread *self)
{
	size_t ids = 2UL << this_round.layout.seq_bits;

	return pick(self, (ids < READ_MAX ? ids : READ_MAX) * sizeof(uint64_t) >> pick(self, 4));
}

/* A CPU takes a range only once it is busy, so small reads come back to back. */
void op_read_burst(struct thread *self)
{
	size_t size = sizeof(uint64_t) * (pick(self, 2) ? 1 : 1 + pick(self, 8));
	struct call call = begin_on_any_file(self);

	for (uint64_t left = pick(self, 48); left; left--) {
		call = begin(call.file, call.fd);
		end(self, &call, self->buffer, size, read(call.fd, self->buffer, size));
	}
}

void op_read_bulk(struct thread *self)
{
	size_t size = pick(self, 8) ? bulk_size(self) : pick(self, 16);
	off_t offset = pick(self, INT32_MAX);
	struct call call = begin_on_any_file(self);

	end(self, &call, self->buffer, size, pread(call.fd, self->buffer, size, offset));
}

void op_read_vector(struct thread *self)
{
	size_t size = bulk_size(self), split = pick(self, size + 1);
	struct iovec parts[] = { { self->buffer, split },
				 { (char *)self->buffer + split, size - split } };
	int flags = pick(self, 2) ? RWF_NOWAIT : 0;
	struct call call = begin_on_any_file(self);

	end(self, &call, self->buffer, size, preadv2(call.fd, parts, 2, -1, flags));
}

void op_read_faulting(struct thread *self)
{
	size_t good = pick(self, 20);
	uint64_t *ids = self->buffer + READ_MAX - good;
	struct iovec all = { ids, (good + 1 + pick(self, 20)) * sizeof(*ids) };
	struct call call = begin_on_any_file(self);
	ssize_t got = pick(self, 2) ? read(call.fd, ids, all.iov_len) : readv(call.fd, &all, 1);

	if (got > (ssize_t)(good * sizeof(*ids)))
		fail("a read into %zu good ids returned %zd bytes", good, got);
	call.may_fault = true;
	end(self, &call, ids, all.iov_len, got);
}

void op_read_text(struct thread *self)
{
	int fd = guest_open("/dev/snowflake-text", pick(self, 2) ? O_NONBLOCK : 0);
	size_t head = 1 + pick(self, 24);
	struct call call = begin(NULL, fd);
	char line[64] = "", *rest;
	ssize_t got = read(fd, line, head);
	uint64_t id = 0;

	if (got >= 0) {
		if (read(fd, line + got, sizeof(line) - 1 - got) < 0)
			fail("the rest of a line: %m");
		id = strtoull(line, &rest, 10);
		if (rest == line || strcmp(rest, "\n"))
			fail("the text device gave '%s'", line);
		got = sizeof(id);
	}
	end(self, &call, &id, sizeof(id), got);
	close(fd);
}

void op_poll(struct thread *self)
{
	struct pollfd watch = { .fd = begin_on_any_file(self).fd, .events = POLLIN };

	if (poll(&watch, 1, pick(self, 3)) < 0)
		EXPECT_ERRNO("poll", EINTR);
	else if (watch.revents && (watch.revents & ~POLLERR) != POLLIN)
		fail("poll gave %#x", watch.revents);
}

/* dup2() closes a file under the threads that are reading or polling it. */
void op_reopen(struct thread *self)
{
	struct shared_file *file = &this_round.files[pick(self, FILES)];
	int fd = guest_open("/dev/snowflake", pick(self, 2) ? O_NONBLOCK : 0);

	if (pick(self, 2)) {
		dup2(fd, self->fd);
	} else {
		file->reopened.begun++;
		dup2(fd, file->fd);
		file->reopened.done++;
	}
	close(fd);
}
