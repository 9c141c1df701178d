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
PG_CPPFLAGS = $(SNOWFLAKE_CFLAGS)
SHLIB_LINK = $(SNOWFLAKE_LIBS)

# The JIT compiler has nothing to gain from inlining a system call.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

snowflake_id--1.sql: extension.sql snowflake_decode.sql
	{ cat $<; sed '1,/^-- Change nothing below/d; /^COMMIT;/d' $(word 2,$^); } >$@
