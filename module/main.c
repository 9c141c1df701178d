// SPDX-License-Identifier: GPL-2.0
/* Unique, time-ordered 64-bit ids for every process on the host: set-up and teardown. */
#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/module.h>

#include "compat.h"
#include "grant.h"
#include "nodes.h"
#include "params.h"

/* Fixed minors: dynamic ones could swap on reload, and text would be read as ids. */
enum {
	SF_MINOR_BINARY,
	SF_MINOR_TEXT,
	SF_MINORS
};

static dev_t sf_devt;
static struct cdev sf_cdevs[SF_MINORS];

static char *sf_devnode(SF_DEVNODE_CONST struct device *dev, umode_t *mode)
{
	if (mode)
		*mode = MINOR(dev->devt) == SF_MINOR_BINARY ? 0644 : 0444;
	return NULL;
}

static struct class sf_class = {
	.name = "snowflake",
	.devnode = sf_devnode,
};

static int __init sf_region_get(void)
{
	u32 major = sf_params.major;
	int err;

	sf_devt = MKDEV(major, 0);
	if (major)
		err = register_chrdev_region(sf_devt, SF_MINORS, "snowflake");
	else
		err = alloc_chrdev_region(&sf_devt, 0, SF_MINORS, "snowflake");
	if (err)
		pr_err("major=%u is not available: %pe\n", major, ERR_PTR(err));
	return err;
}

static int __init sf_node_add(int minor, const char *name, const struct file_operations *fops,
			      const struct attribute_group **groups)
{
	struct cdev *cdev = &sf_cdevs[minor];
	struct device *dev;
	int err;

	cdev_init(cdev, fops);
	cdev->owner = THIS_MODULE;
	err = cdev_add(cdev, sf_devt + minor, 1);
	if (err)
		return err;
	dev = device_create_with_groups(&sf_class, NULL, cdev->dev, NULL, groups, "%s", name);
	if (IS_ERR(dev))
		cdev_del(cdev);
	return PTR_ERR_OR_ZERO(dev);
}

static void sf_node_remove(int minor)
{
	device_destroy(&sf_class, sf_devt + minor);
	cdev_del(&sf_cdevs[minor]);
}

static int __init sf_init(void)
{
	int err;

	err = sf_params_check();
	if (err)
		return err;
	err = sf_region_get();
	if (err)
		return err;
	err = sf_grant_init();
	if (err)
		goto err_region;
	err = class_register(&sf_class);
	if (err)
		goto err_grant;
	err = sf_node_add(SF_MINOR_TEXT, "snowflake-text", &sf_text_fops, NULL);
	if (err)
		goto err_class;
	err = sf_node_add(SF_MINOR_BINARY, "snowflake", &sf_device_fops, sf_sysfs_groups);
	if (err)
		goto err_text;
	return 0;

err_text:
	sf_node_remove(SF_MINOR_TEXT);
err_class:
	class_unregister(&sf_class);
err_grant:
	sf_grant_exit();
err_region:
	unregister_chrdev_region(sf_devt, SF_MINORS);
	return err;
}

static void __exit sf_exit(void)
{
	sf_node_remove(SF_MINOR_BINARY);
	sf_node_remove(SF_MINOR_TEXT);
	class_unregister(&sf_class);
	sf_grant_exit();
	unregister_chrdev_region(sf_devt, SF_MINORS);
}

module_init(sf_init);
module_exit(sf_exit);

MODULE_DESCRIPTION("Unique, time-ordered 64-bit ids from /dev/snowflake");
MODULE_VERSION(SNOWFLAKE_VERSION);
MODULE_LICENSE("GPL");
/* Without that driver, nothing tells the module that its VM was cloned. */
MODULE_SOFTDEP("pre: vmgenid");
