/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _SNOWFLAKE_PARAMS_H
#define _SNOWFLAKE_PARAMS_H

#include "core/layout.h"

struct sf_param {
	u32 value;
	u32 max;
	bool given;
};

struct sf_params {
	struct sf_param dc;
	struct sf_param worker;
	struct sf_param major;
	/* These two can change at any time: use READ_ONCE(). */
	struct sf_param max_wait_ms;
	struct sf_param seq_spread;
};

extern struct sf_params sf_params;
extern struct sf_layout sf_layout;

int sf_params_check(void);

#endif /* _SNOWFLAKE_PARAMS_H */
