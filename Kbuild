# SPDX-License-Identifier: GPL-2.0
obj-m := snowflake.o
snowflake-y := $(addprefix module/,main.o params.o generator.o grant.o status.o percpu.o \
	reader.o device.o text.o ioctl.o sysfs.o core/cursor.o core/grant.o core/read.o \
	core/share.o core/state.o)

ccflags-y := -I$(src)/module -I$(src)/uapi -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

# A copy of the module's sources alone, as DKMS has, holds the script's answer in VERSION.
sf_version = $(shell $(or $(wildcard $(src)/scripts/version),cat $(src)/VERSION))
CFLAGS_module/main.o := -DSNOWFLAKE_VERSION=\"$(sf_version)\"

# Distributions backport interfaces, so a kernel's version does not say what it has.
# sf_probe NAME,HEADER,PATTERN defines SF_HAVE_NAME, for module/compat.h, if the header matches.
sf_probe = $(shell grep -Eqs '$(3)' $(srctree)/include/linux/$(2) && echo -DSF_HAVE_$(1))
ccflags-y += $(call sf_probe,CONST_DEVNODE,device/class.h,devnode..const struct device)
ccflags-y += $(call sf_probe,HRTIMER_SETUP,hrtimer.h,void hrtimer_setup\>)
ccflags-y += $(call sf_probe,VMFORK_NOTIFIER,random.h,int register_random_vmfork_notifier\>)
