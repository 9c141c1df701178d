/* SPDX-License-Identifier: MIT */
/* Listings of "name: value" lines. */
#ifndef CTL_LISTING_H
#define CTL_LISTING_H

#include "common/util.h"

void print_row(const char *name, const char *format, ...) __printf(2, 3);

#endif /* CTL_LISTING_H */
