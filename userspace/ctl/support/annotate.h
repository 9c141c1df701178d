/* SPDX-License-Identifier: MIT */
#ifndef CTL_ANNOTATE_H
#define CTL_ANNOTATE_H

#include "bulk/stream.h"
#include "common/decoder.h"

/*
 * Copies @stream to standard output, with the time and slot after each id. If @instead is given,
 * it gets the ids, and nothing is copied. Closes the stream, and returns its error.
 */
int annotate(const struct decoder *decoder, struct stream *stream,
	     void (*instead)(const struct snowflake_decoded *id));

#endif /* CTL_ANNOTATE_H */
