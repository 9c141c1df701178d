# SPDX-License-Identifier: GPL-2.0
obj-m := snowflake.o
snowflake-y := $(addprefix module/,main.o params.o generator.o grant.o status.o percpu.o \
	reader.o device.o text.o ioctl.o sysfs.o core/cursor.o core/grant.o core/state.o)

ccflags-y := -I$(src)/module -I$(src)/uapi -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt' \
	-DSNOWFLAKE_VERSION=\"$(shell cat $(src)/VERSION)\"
