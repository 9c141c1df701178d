/* SPDX-License-Identifier: MIT */
/* The fast way through the usual id, of which an audit reads millions. */
#ifndef SNOWFLAKE_DECIMAL_H
#define SNOWFLAKE_DECIMAL_H

#include <endian.h>
#include <string.h>

#include "text.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* False unless @text is 1 to 19 decimal digits, which cannot overflow, and nothing else. */
static inline bool plain_decimal(struct span text, uint64_t *id)
{
	uint64_t value = 0, word;

	if (!span_length(text) || span_length(text) > 19)
		return false;
	for (; span_length(text) >= sizeof(word); text.at += sizeof(word)) {
		memcpy(&word, text.at, sizeof(word));
		word = le64toh(word) ^ EACH_BYTE('0');
		/* Only a byte from 0 to 9 stays below 0x80 when 0x76 is added. */
		if ((word | (word + EACH_BYTE(0x76))) & EACH_BYTE(0x80))
			return false;
		/* Neighbours are joined into numbers of 2, 4 and then 8 digits. */
		word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
		word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
		value = value * 100000000 + (uint32_t)(word * 10000 + (word >> 32));
	}
	for (; text.at < text.end; text.at++) {
		if (!is_digit(*text.at))
			return false;
		value = value * 10 + (uint64_t)(*text.at - '0');
	}
	*id = value;
	return true;
}

#endif /* SNOWFLAKE_DECIMAL_H */
