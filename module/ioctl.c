// SPDX-License-Identifier: GPL-2.0
/* The ioctls: copying their structs in and out at the size that the caller knows. */
#include <linux/uaccess.h>

#include "grant.h"
#include "ioctl.h"
#include "status.h"

#define SF_UNSIZED(cmd) ((cmd) & ~IOCSIZE_MASK)

union sf_arg {
	struct snowflake_info info;
	struct snowflake_stats stats;
	struct snowflake_set set;
	struct snowflake_extend extend;
	struct snowflake_revoke revoke;
};

static int sf_ioctl_info(union sf_arg *arg)
{
	sf_status_info(&arg->info);
	return 0;
}

static int sf_ioctl_stats(union sf_arg *arg)
{
	sf_status_stats(&arg->stats);
	return 0;
}

static int sf_ioctl_set(union sf_arg *arg)
{
	return sf_grant_set(&arg->set);
}

static int sf_ioctl_extend(union sf_arg *arg)
{
	return sf_grant_extend(&arg->extend);
}

static int sf_ioctl_revoke(union sf_arg *arg)
{
	return sf_grant_revoke(&arg->revoke);
}

/*
 * A request with input is one that changes the grant. @least is the size of its
 * struct in the first release, and stays the same when the struct grows.
 */
static const struct sf_request {
	unsigned int cmd;
	size_t least;
	int (*handler)(union sf_arg *arg);
} sf_requests[] = {
	{ .cmd = SNOWFLAKE_IOC_INFO, .least = 120, .handler = sf_ioctl_info },
	{ .cmd = SNOWFLAKE_IOC_STATS, .least = 80, .handler = sf_ioctl_stats },
	{ .cmd = SNOWFLAKE_IOC_SET, .least = 56, .handler = sf_ioctl_set },
	{ .cmd = SNOWFLAKE_IOC_EXTEND, .least = 24, .handler = sf_ioctl_extend },
	{ .cmd = SNOWFLAKE_IOC_REVOKE, .least = 24, .handler = sf_ioctl_revoke },
};

static const struct sf_request *sf_request_find(unsigned int cmd)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sf_requests); i++)
		if (SF_UNSIZED(sf_requests[i].cmd) == SF_UNSIZED(cmd))
			return &sf_requests[i];
	return NULL;
}

static int sf_copy_out(void __user *to, size_t user_size, const union sf_arg *arg, size_t size)
{
	size = min(size, user_size);
	if (copy_to_user(to, arg, size) || clear_user(to + size, user_size - size))
		return -EFAULT;
	return 0;
}

long sf_ioctl(struct file *file, unsigned int cmd, unsigned long pointer)
{
	const struct sf_request *request = sf_request_find(cmd);
	void __user *user = (void __user *)pointer;
	size_t size, user_size = _IOC_SIZE(cmd);
	union sf_arg arg;
	int err;

	if (!request)
		return -ENOTTY;
	size = min_t(size_t, _IOC_SIZE(request->cmd), sizeof(arg));
	if (user_size < request->least)
		return -EINVAL;

	if (_IOC_DIR(cmd) & _IOC_WRITE) {
		if (!(file->f_mode & FMODE_WRITE))
			return -EBADF;
		err = copy_struct_from_user(&arg, size, user, user_size);
		if (err)
			return err == -E2BIG ? -EINVAL : err;
		/* A buffer that cannot take the answer must fail before the grant changes. */
		if (_IOC_DIR(cmd) & _IOC_READ && sf_copy_out(user, user_size, &arg, size))
			return -EFAULT;
	}

	err = request->handler(&arg);
	if (err || !(_IOC_DIR(cmd) & _IOC_READ))
		return err;
	return sf_copy_out(user, user_size, &arg, size);
}
