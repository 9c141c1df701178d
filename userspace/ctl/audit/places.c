// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "common/util.h"
#include "places.h"

struct search {
	struct pass pass;
	const struct id_file *file;
	struct duplicate *duplicates;
	size_t count, places_left;
	/* Which hashes the duplicates have, to spare most ids the search. */
	bool hashes[1 << 16];
};

static size_t hash(const struct id_bits *id)
{
	return id->id * UINT64_C(0x9e3779b97f4a7c15) >> 48 ^ (id->bytes[14] << 8 | id->bytes[15]);
}

static int compare(const void *key, const void *duplicate)
{
	const struct id_bits *a = key, *b = &((const struct duplicate *)duplicate)->id;

	if (!a->kind != !b->kind)
		return a->kind ? 1 : -1;
	return a->id != b->id ? (a->id > b->id ? 1 : -1) :
				memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

static size_t wanted_places(const struct duplicate *duplicate)
{
	return duplicate->count < MAX_PLACES ? duplicate->count : MAX_PLACES;
}

static int note_place(struct pass *pass, const struct id_bits *id, uint64_t line,
		      UNUSED struct snowflake_cause *cause)
{
	struct search *search = container_of(pass, struct search, pass);
	struct duplicate *found = NULL;

	if (search->hashes[hash(id)])
		found = bsearch(id, search->duplicates, search->count, sizeof(*found), compare);
	if (found && found->place_count < wanted_places(found)) {
		found->places[found->place_count++] = (struct place){ search->file, line };
		pass->enough = !--search->places_left;
	}
	return 0;
}

void find_places(struct duplicate *duplicates, size_t count, const struct pass *first,
		 struct id_file *files)
{
	struct search search = {
		.pass = { first->format, first->raw, note_place, .again = true },
		.duplicates = duplicates,
		.count = count,
	};

	for (size_t i = 0; i < count; i++) {
		search.hashes[hash(&duplicates[i].id)] = true;
		search.places_left += wanted_places(&duplicates[i]);
	}
	for (; files->path && search.places_left; files++) {
		search.file = files;
		if (files->regular)
			read_file(&search.pass, files);
	}
}
