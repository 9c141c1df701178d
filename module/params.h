/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_PARAMS_H
#define _SNOWFLAKE_PARAMS_H

#include <linux/types.h>

/* The parameters that matter only at load. The others are in sf_gen.core. */
struct sf_params {
	u32 major;
	u32 dc;
	u32 worker;
	bool slot_given;
};

extern struct sf_params sf_params;

int sf_params_check(void);

#endif /* _SNOWFLAKE_PARAMS_H */
