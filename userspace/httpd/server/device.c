// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "device.h"

static TAILQ_HEAD(, request) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static struct snowflake *device;
static bool used;

static int device_open(void)
{
	used = true;
	return device ? 0 : snowflake_open(&device, SNOWFLAKE_NONBLOCK);
}

int device_info(struct snowflake_info *info)
{
	return device_open() ?: snowflake_get_info(device, info, sizeof(*info));
}

int device_snapshot(struct snapshot *snapshot)
{
	return device_open() ?: snapshot_read(device, snapshot);
}

int device_lend(const struct loan_request *wish, struct loan *loan)
{
	return device_open() ?: snowflake_lend(device, wish, loan);
}

int device_loan_usage(struct loan_usage *usage)
{
	return device_open() ?: snowflake_loan_usage(device, usage);
}

static int read_batch(struct batch *batch)
{
	int err = device_open();

	if (err)
		return err;
	/* Allocated only now, so that the requests in a long queue hold no memory. */
	if (!batch->ids)
		batch->ids = malloc(batch->count * sizeof(*batch->ids));
	if (!batch->ids)
		return -ENOMEM;

	while (!err && batch->filled < batch->count) {
		size_t got;

		err = snowflake_fill_some(device, batch->ids + batch->filled,
					  batch->count - batch->filled, &got);
		batch->filled += got;
	}
	return err;
}

bool device_fill(struct request *request, size_t count)
{
	struct batch *batch = &request->batch;

	batch->count = count;
	batch->err = TAILQ_EMPTY(&waiting) ? read_batch(batch) : -EAGAIN;
	batch->settled = batch->err != -EAGAIN;
	if (!batch->settled) {
		TAILQ_INSERT_TAIL(&waiting, request, batch.queue);
		MHD_suspend_connection(request->connection);
	}
	return batch->settled;
}

int device_wait_fd(void)
{
	return TAILQ_EMPTY(&waiting) ? -1 : snowflake_fd(device);
}

void device_serve(int64_t stale_ns)
{
	while (!TAILQ_EMPTY(&waiting)) {
		struct request *request = TAILQ_FIRST(&waiting);
		struct batch *batch = &request->batch;

		batch->err = read_batch(batch);
		if (batch->err == -EAGAIN && request->received_ns >= stale_ns)
			return;
		batch->settled = true;
		TAILQ_REMOVE(&waiting, request, batch.queue);
		MHD_resume_connection(request->connection);
	}
}

void device_close_idle(void)
{
	if (!used && TAILQ_EMPTY(&waiting)) {
		snowflake_close(device);
		device = NULL;
	}
	used = false;
}
