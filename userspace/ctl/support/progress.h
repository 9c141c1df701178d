/* SPDX-License-Identifier: MIT */
/* One line on a terminal that is rewritten while a long job runs. A message clears it. */
#ifndef CTL_PROGRESS_H
#define CTL_PROGRESS_H

#include "common/util.h"

void show_progress(const char *format, ...) __printf(1, 2);
void clear_progress(void);

#endif /* CTL_PROGRESS_H */
