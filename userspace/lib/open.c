// SPDX-License-Identifier: MIT
/* From the name of a source to a handle. Nothing falls back from one source to another. */
#include <stdio.h>

#include "base/fields.h"
#include "base/text.h"
#include "device/environment.h"
#include "device/handle.h"
#include "programs/fault.h"
#include "shm/shm.h"

#define OPEN_FLAGS (SNOWFLAKE_NONBLOCK | SNOWFLAKE_CACHED | SNOWFLAKE_ADMIN)

/* Whether ids of both have the same bits. The fields' names and empty fields do not matter. */
static bool same_layout(const struct snowflake_layout *named, const struct snowflake_info *info)
{
	struct sf_layout it;

	if (to_generator_layout(named, &it))
		return false;
	return it.epoch_ms == (u64)info->epoch_ms && it.time_bits == info->time_bits &&
	       it.seq_bits == info->seq_bits &&
	       it.dc_bits + it.worker_bits == (u32)info->dc_bits + info->worker_bits &&
	       (it.worker_bits == info->worker_bits ||
		(!(it.dc_bits && it.worker_bits) && !(info->dc_bits && info->worker_bits)));
}

static int open_source(struct source **source, const char *name, unsigned int flags,
		       const struct snowflake_layout *named, struct open_fault *fault)
{
	enum snowflake_source kind = snowflake_source_kind(name);
	struct sf_layout layout;
	const char *path = NULL, *unfit = to_generator_layout(named, &layout);

	if (kind == SNOWFLAKE_SOURCE_DEVICE)
		return snowflake_kernel_open(source, name, flags);
	if (kind == SNOWFLAKE_SOURCE_HTTP)
		return refuse_with(fault, EPROTONOSUPPORT, NO_HTTP_REMEDY, NO_HTTP);
	if (kind == SNOWFLAKE_SOURCE_SHM) {
		path = name + strlen(SHM_PREFIX);
		if (!*path)
			return refuse_open(fault, EINVAL,
					   "give a file, as in shm:/run/snowflake/ids");
	}
	/* A reader creates no file. For it, an impossible layout is a mismatch as any other. */
	if (unfit && (!path || flags & SNOWFLAKE_ADMIN))
		return refuse_open(fault, EINVAL, "SNOWFLAKE_LAYOUT: cannot make ids in %.60s: %s",
				   named->name, unfit);
	return snowflake_shm_open(source, path, flags, &layout, fault);
}

static int open_handle(struct snowflake **sf, const char *name, unsigned int flags,
		       struct open_fault *fault)
{
	struct snowflake_layout named, its;
	struct snowflake_info info;
	struct source *source;
	int err, is_named;

	if (flags & ~OPEN_FLAGS)
		return refuse_open(fault, EINVAL, "unknown flags");
	is_named = snowflake_named_layout(&named, &fault->problem);
	err = is_named < 0 ? is_named : open_source(&source, name, flags, &named, fault);
	if (err)
		return err;

	err = source->control(source, SNOWFLAKE_IOC_INFO, &info);
	/* Drivers disagree on the errno for an ioctl that is not theirs. */
	if (err && snowflake_source_kind(name) == SNOWFLAKE_SOURCE_DEVICE)
		err = refuse_with(fault, ENOTTY, "a generator in a file is named shm:PATH",
				  "not the binary snowflake device");
	if (!err && is_named && !same_layout(&named, &info)) {
		snowflake_layout_from_info(&info, &its);
		err = refuse_open(fault, EMEDIUMTYPE,
				  "it has the layout %s, but SNOWFLAKE_LAYOUT is %s", its.name,
				  named.name);
	}
	if (!err)
		err = snowflake_handle_new(sf, source, flags, info.seq_bits);
	if (err)
		source->close(source);
	return err;
}

int snowflake_open_explained(struct snowflake **sf, const char *name, unsigned int flags,
			     struct open_fault *fault)
{
	struct open_fault why = { .remedy = NULL };
	int err;

	*sf = NULL;
	if (!name)
		name = snowflake_device_path();
	err = open_handle(sf, name, flags, &why);
	if (!err)
		return 0;

	/* A URL may hold a password. */
	if (snowflake_source_kind(name) == SNOWFLAKE_SOURCE_HTTP)
		name = "a URL";
	snowflake_explain(&fault->problem, "cannot open %.80s%s: %s", name,
			  strlen(name) > 80 ? "..." : "",
			  *why.problem.text ? why.problem.text : snowflake_strerror(err));
	make_printable(fault->problem.text);
	fault->remedy = why.remedy;
	return err;
}

int snowflake_open_source(struct snowflake **sf, const char *name, unsigned int flags,
			  struct snowflake_cause *cause)
{
	struct open_fault fault;
	int err = snowflake_open_explained(sf, name, flags, &fault);

	if (err)
		snowflake_explain(cause, "%s%s%s", fault.problem.text, fault.remedy ? "; " : "",
				  fault.remedy ?: "");
	return err;
}

int snowflake_open(struct snowflake **sf, unsigned int flags)
{
	return snowflake_open_source(sf, NULL, flags, NULL);
}
