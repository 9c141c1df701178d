/* SPDX-License-Identifier: MIT */
/*
 * Writes JSON to standard output, one value a line. @key is NULL at the top and in an array.
 * Closing the top value ends the line.
 */
#ifndef COMMON_JSON_H
#define COMMON_JSON_H

#include <stdbool.h>
#include <stdint.h>

void json_open(const char *key, char bracket);
void json_close(char bracket);
/* null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void json_string(const char *key, const char *text);
void json_int(const char *key, int64_t value);
/* null unless @known. */
void json_int_if(bool known, const char *key, int64_t value);
void json_uint(const char *key, uint64_t value);
void json_bool(const char *key, bool value);
void json_null(const char *key);

#endif /* COMMON_JSON_H */
