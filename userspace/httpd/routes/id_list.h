/* SPDX-License-Identifier: MIT */
/* The answer to a request for ids: {"ids": [...]}. */
#ifndef HTTPD_ID_LIST_H
#define HTTPD_ID_LIST_H

#include "httpd/server/reply.h"
#include "params.h"

/*
 * Takes over @ids, which is NULL for ULIDs and UUIDs: those are made here. Returns 0 or a negative
 * errno.
 */
int id_list_response(const struct params *params, uint64_t *ids, struct MHD_Response **response);

#endif
