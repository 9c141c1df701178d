/* SPDX-License-Identifier: MIT */
/* Who may take ids, and how fast. */
#ifndef HTTPD_ACCESS_H
#define HTTPD_ACCESS_H

#include "options.h"
#include "programs/loans.h"
#include "request.h"

/* Reads the token file, if there is one. Dies on a failure. */
void access_init(void);
void access_reload(void);

/* Whether the request has a valid token, or needs none. */
bool access_allowed(struct request *request);

/* Charges the request's token for @count ids and returns 0, or returns the nanoseconds to wait. */
int64_t access_charge(struct request *request, unsigned int count);
void access_refund(struct request *request, unsigned int count);

/* Makes the request's token the account of @wish. */
void access_limit_loan(const struct request *request, struct loan_request *wish);

#endif
