/* SPDX-License-Identifier: MIT */
/* Input that arrives in pieces of a given size. */
#ifndef SELFTESTS_FUZZ_SOURCE_H
#define SELFTESTS_FUZZ_SOURCE_H

#include "fuzz.h"

struct source {
	const uint8_t *data;
	size_t size, piece;
};

static inline ssize_t take(void *context, void *buf, size_t size)
{
	struct source *source = context;

	size = size < source->piece ? size : source->piece;
	size = size < source->size ? size : source->size;
	memcpy(buf, source->data, size);
	source->data += size;
	source->size -= size;
	return (ssize_t)size;
}

#endif /* SELFTESTS_FUZZ_SOURCE_H */
