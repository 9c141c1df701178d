// SPDX-License-Identifier: MIT
/* From the name of a source to a handle. Nothing falls back from one source to another. */
#include <stdio.h>

#include "device/environment.h"
#include "device/handle.h"
#include "shm/shm.h"
#include "text/fields.h"
#include "text/text.h"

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
		       const struct snowflake_layout *named, struct snowflake_cause *cause)
{
	enum snowflake_source kind = snowflake_source_kind(name);
	struct sf_layout layout;
	const char *path = NULL, *fault = to_generator_layout(named, &layout);

	if (kind == SNOWFLAKE_SOURCE_DEVICE)
		return snowflake_kernel_open(source, name, flags);
	if (kind == SNOWFLAKE_SOURCE_HTTP)
		return -EPROTONOSUPPORT;
	if (kind == SNOWFLAKE_SOURCE_SHM) {
		path = name + strlen(SHM_PREFIX);
		if (!*path)
			return refuse(cause, EINVAL, "give a file, as in shm:/run/snowflake/ids");
	}
	/* A reader creates no file. For it, an impossible layout is a mismatch as any other. */
	if (fault && (!path || flags & SNOWFLAKE_ADMIN))
		return refuse(cause, EINVAL, "SNOWFLAKE_LAYOUT: cannot make ids in %.60s: %s",
			      named->name, fault);
	return snowflake_shm_open(source, path, flags, &layout, cause);
}

static int open_handle(struct snowflake **sf, const char *name, unsigned int flags,
		       struct snowflake_cause *cause)
{
	struct snowflake_layout named, its;
	struct snowflake_info info;
	struct source *source;
	int err, is_named;

	if (flags & ~OPEN_FLAGS)
		return refuse(cause, EINVAL, "unknown flags");
	is_named = snowflake_named_layout(&named, cause);
	err = is_named < 0 ? is_named : open_source(&source, name, flags, &named, cause);
	if (err)
		return err;

	err = source->control(source, SNOWFLAKE_IOC_INFO, &info);
	/* Drivers disagree on the errno for an ioctl that is not theirs. */
	if (err && snowflake_source_kind(name) == SNOWFLAKE_SOURCE_DEVICE)
		err = refuse(
			cause, ENOTTY,
			"not the binary snowflake device; a generator in a file is named shm:PATH");
	if (!err && is_named && !same_layout(&named, &info)) {
		snowflake_layout_from_info(&info, &its);
		err = refuse(cause, EMEDIUMTYPE, "it has the layout %s, but SNOWFLAKE_LAYOUT is %s",
			     its.name, named.name);
	}
	if (!err)
		err = snowflake_handle_new(sf, source, flags, info.seq_bits);
	if (err)
		source->close(source);
	return err;
}

int snowflake_open_source(struct snowflake **sf, const char *name, unsigned int flags,
			  struct snowflake_cause *cause)
{
	struct snowflake_cause why = { "" };
	int err;

	*sf = NULL;
	if (!name)
		name = snowflake_device_path();
	err = open_handle(sf, name, flags, &why);
	if (!err || !cause)
		return err;

	/* A URL may hold a password. */
	if (snowflake_source_kind(name) == SNOWFLAKE_SOURCE_HTTP)
		name = "a URL";
	snowflake_explain(cause, "cannot open %.80s%s: %s", name, strlen(name) > 80 ? "..." : "",
			  *why.text ? why.text : snowflake_strerror(err));
	make_printable(cause->text);
	return err;
}

int snowflake_open(struct snowflake **sf, unsigned int flags)
{
	return snowflake_open_source(sf, NULL, flags, NULL);
}
