/* SPDX-License-Identifier: MIT */
/* Two generators of one host that have the same slot, and so make the same ids. */
#ifndef CTL_TWIN_H
#define CTL_TWIN_H

#include "common/advice.h"

/*
 * Looks for another generator with a grant on @dc and @worker, which are in the layout of @info.
 * It knows the module and the packages' shm: file. Returns false if there is none.
 */
bool find_twin(const struct snowflake_info *info, uint32_t dc, uint32_t worker,
	       struct advice *advice);

#endif /* CTL_TWIN_H */
