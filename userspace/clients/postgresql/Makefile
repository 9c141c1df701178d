# SPDX-License-Identifier: MIT
#
# make && make install, with libsnowflake installed. PG_CONFIG chooses the server.
PG_CONFIG ?= pg_config
SNOWFLAKE_CFLAGS ?= $(shell pkg-config --cflags libsnowflake)
SNOWFLAKE_LIBS ?= $(shell pkg-config --libs libsnowflake)

EXTENSION = snowflake_id
MODULE_big = snowflake_id
OBJS = snowflake_id.o
DATA_built = snowflake_id--1.sql
DATA = snowflake_id--1--2.sql
EXTRA_CLEAN = xlocale.h
PG_CPPFLAGS = $(SNOWFLAKE_CFLAGS)
SHLIB_LINK = $(SNOWFLAKE_LIBS)

# The JIT compiler has nothing to gain from inlining a system call.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# The compiler that built the server may be absent, as conda-forge's is. Ours may lack its flags,
# and the xlocale.h of its old C library, which is now a part of locale.h.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
override CFLAGS = -O2 -g -Wall -fPIC -fno-strict-aliasing -fwrapv -idirafter .
$(OBJS): xlocale.h
xlocale.h:
	echo '#include <locale.h>' >$@
endif

# A released script never changes. CREATE EXTENSION runs it, and then each upgrade script.
snowflake_id--1.sql: extension.sql snowflake_decode.sql
	{ cat $<; sed '1,/^-- Change nothing below/d; /^COMMIT;/d' $(word 2,$^); } >$@
