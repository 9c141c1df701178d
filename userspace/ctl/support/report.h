/* SPDX-License-Identifier: MIT */
/* The generator's state, as status and set show it. */
#ifndef CTL_REPORT_H
#define CTL_REPORT_H

#include "common/advice.h"

void print_status(const struct snowflake_info *info, struct advice advice, bool json);

#endif /* CTL_REPORT_H */
