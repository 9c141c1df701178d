// SPDX-License-Identifier: GPL-2.0
/* The ioctls: copying their structs in and out at the size that the caller knows. */
#include <linux/uaccess.h>

#include "core/request.h"
#include "grant.h"
#include "nodes.h"
#include "status.h"

static int sf_serve(unsigned int cmd, union sf_arg *arg)
{
	switch (_IOC_NR(cmd)) {
	case _IOC_NR(SNOWFLAKE_IOC_INFO):
		sf_status_info(&arg->info);
		return 0;
	case _IOC_NR(SNOWFLAKE_IOC_STATS):
		sf_status_stats(&arg->stats);
		return 0;
	case _IOC_NR(SNOWFLAKE_IOC_SET):
		return sf_grant_set(&arg->set);
	case _IOC_NR(SNOWFLAKE_IOC_EXTEND):
		return sf_grant_extend(&arg->extend);
	case _IOC_NR(SNOWFLAKE_IOC_REVOKE):
		return sf_grant_revoke(&arg->revoke);
	}
	return -ENOTTY;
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
	void __user *user = (void __user *)pointer;
	size_t size, user_size = _IOC_SIZE(cmd);
	int err = sf_request_size(cmd);
	union sf_arg arg;

	if (err < 0)
		return err;
	size = min_t(size_t, err, sizeof(arg));

	/* A request with input is one that changes the grant. */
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

	err = sf_serve(cmd, &arg);
	if (err || !(_IOC_DIR(cmd) & _IOC_READ))
		return err;
	return sf_copy_out(user, user_size, &arg, size);
}
