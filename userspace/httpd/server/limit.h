/* SPDX-License-Identifier: MIT */
/* The rate limit on ids. */
#ifndef HTTPD_LIMIT_H
#define HTTPD_LIMIT_H

#include <stdint.h>

/* One client's allowance. All zero is a full one. */
struct limit {
	/* When the ids taken so far will have been paid for at the allowed rate. */
	int64_t paid_ns;
};

/* Takes @count ids and returns 0, or takes none and returns the nanoseconds until it could. */
int64_t limit_take(struct limit *limit, unsigned int rate, unsigned int count, int64_t now_ns);

/* Returns what limit_take() took, for ids that were not issued. */
void limit_refund(struct limit *limit, unsigned int rate, unsigned int count);

#endif
