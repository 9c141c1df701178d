/* SPDX-License-Identifier: MIT */
/* Where duplicates are. Keeping each id's line would double the memory, so files are read again. */
#ifndef CTL_AUDIT_PLACES_H
#define CTL_AUDIT_PLACES_H

#include "files.h"

/* Places are found for this many duplicates, and this many for each. */
#define MAX_PLACED 1000
#define MAX_PLACES 10

struct duplicate {
	struct id_bits id;
	uint64_t count;
	size_t place_count;
	struct place {
		const struct id_file *file;
		uint64_t line;
	} places[MAX_PLACES];
};

/*
 * Reads the regular ones of @files as @first did; the list ends with an empty entry. @duplicates
 * are in increasing order, with ULIDs and UUIDs last.
 */
void find_places(struct duplicate *duplicates, size_t count, const struct pass *first,
		 struct id_file *files);

#endif /* CTL_AUDIT_PLACES_H */
