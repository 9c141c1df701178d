/* SPDX-License-Identifier: MIT */
/*
 * Writes JSON to standard output, one value a line. @key is NULL at the top and in an array.
 * Closing the top value ends the line. The prefix is not json_, which jansson has.
 */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include <stdbool.h>
#include <stdint.h>

void jsonl_open(const char *key, char bracket);
void jsonl_close(char bracket);
/* null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void jsonl_string(const char *key, const char *text);
void jsonl_int(const char *key, int64_t value);
/* null unless @known. */
void jsonl_int_if(bool known, const char *key, int64_t value);
void jsonl_uint(const char *key, uint64_t value);
void jsonl_bool(const char *key, bool value);

#endif /* COMMON_JSON_H */
