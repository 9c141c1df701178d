// SPDX-License-Identifier: MIT
#include <string.h>

#include "daemon/identity.h"
#include "daemon/lease/handover.h"
#include "header.h"
#include "successor.h"

static void must_succeed(enum store_result result, struct store *new, const char *doing)
{
	if (result)
		die("store %s: cannot %s: %s", store_name(new), doing, store_message(new));
}

/* Refuses what would be refused later, before a store is made in vain. */
static void check_old_store(const struct store_header *header)
{
	if (!*identity.id)
		die("store %s has no id; run 'snowflaked init' with a login that may add one",
		    store_name(store));
	if (identity.stage != STAGE_LEAVING && header_census(store, header).closed)
		die("store %s has slots that are in another store; finish that migration first, on the old store",
		    store_name(store));
}

static _Noreturn void refuse_second(struct store *new)
{
	die("store %s is moving to another store than %s; give the URL of the first run, which 'snowflaked slots --all' shows",
	    store_name(store), store_name(new));
}

/* The header comes last, so no host uses the store before it is complete. */
static void make_store(struct store *new, const struct store_header *header)
{
	const struct record awaited = handover_awaited();
	struct census census = header_census(new, header);
	struct store_identity its;
	enum store_result result;

	if (identity.stage == STAGE_LEAVING)
		refuse_second(new);
	if (census.outside || census.awaited < census.inside)
		die("store %s has records, but no header; name an empty store", store_name(new));
	must_succeed(store_fill(new, header, &awaited), new, "create it");
	its = identity_make(identity.id);
	its.stage = STAGE_ARRIVING;
	result = store_swap_identity(new, NULL, &its);
	if (!result || result == STORE_CONFLICT)
		result = store_init(new, header);
	must_succeed(result == STORE_CONFLICT ? STORE_OK : result, new, "create it");
}

static bool is_untouched(struct store *new, const struct store_header *header)
{
	struct census census = header_census(new, header);

	return census.awaited == census.inside;
}

static void check_new_store(struct store *new, const struct store_header *header,
			    const struct store_identity *its)
{
	if (strcmp(its->id, identity.id) != 0)
		die("store %s exists, and has another id; name an empty store%s", store_name(new),
		    store_directory(store) ?
			    ". To join a fleet's store from a file store, keep this host's worker: stop snowflaked, run 'snowflaked release', change store, and start it" :
			    "");
	if (!strcmp(its->place, identity.place))
		die("%s is the configured store, or a copy of it; name an empty store",
		    store_name(new));
	if (identity.stage == STAGE_LEAVING && strcmp(identity.successor, its->place) != 0)
		refuse_second(new);
	if (identity.stage != STAGE_LEAVING && !is_untouched(new, header))
		die("store %s has been in use, and no slot can move back into it; name an empty store",
		    store_name(new));
}

/* A repair in the new store must know the windows that the old one has granted. */
static void copy_memo(struct store *new, const struct store_header *header)
{
	struct store_memo memo = { .header = *header };

	if (store_memo(store, &memo) == STORE_UNAVAILABLE)
		admin_store_failed("read the memo");
	must_succeed(store_raise_memo(new, &memo), new, "write the memo");
}

struct store_identity successor_appoint(struct store *new, const struct store_header *header)
{
	struct store_identity its, leaving = identity;
	struct store_header found;
	enum store_result result = store_header(new, &found);

	check_old_store(header);
	if (result == STORE_MISSING) {
		make_store(new, header);
		result = store_header(new, &found);
	}
	must_succeed(result ?: identity_read(new, false, &its), new, "read the header");
	check_new_store(new, header, &its);
	if (!header_same_layout(header, &found) || found.floor_ms < header->floor_ms)
		die("store %s has another header than store %s; name an empty store",
		    store_name(new), store_name(store));
	copy_memo(new, header);

	/* Each run writes it, since an earlier write may be visible and not yet durable. */
	leaving.stage = STAGE_LEAVING;
	memcpy(leaving.successor, its.place, STORE_ID_SIZE);
	if (store_swap_identity(store, &identity, &leaving))
		admin_store_failed("record where its slots go");
	return its;
}

void successor_finish(struct store *new, const struct store_identity *its)
{
	struct store_identity whole;

	must_succeed(store_identity(new, &whole), new, "read its id");
	if (whole.stage != STAGE_ARRIVING)
		return;
	whole.stage = STAGE_WHOLE;
	must_succeed(store_swap_identity(new, its, &whole), new, "record that it has every slot");
}
