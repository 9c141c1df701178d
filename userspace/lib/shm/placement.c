// SPDX-License-Identifier: MIT
/*
 * How wide a loan is, and where it lies. A bad choice here repeats no id.
 *
 * Every rule gives a part of what is free, so loans narrow as a file fills, and
 * each renewal is judged anew. Long loans fill the columns from the top and
 * short ones from the bottom, which leaves the wide ones an unbroken run.
 */
#include "placement.h"

/* A loan's area is at most this long a use of all the room. */
#define AREA_MS 250
/* The area does not narrow a loan below this. */
#define LEAST_COLUMNS 2

enum use {
	USE_FREE = 1,
	USE_AGAIN = 2, /* the account holds it, but only up to the start of this loan */
};

struct survey {
	u8 use[LEDGER_COLUMNS]; /* 0 if it cannot be had */
	int columns, free, again;
	int held; /* by the account, and not to be had again */
	bool from_top;
};

static void take_survey(const struct shm_ledger *ledger, const struct loan_request *request,
			const struct loan *loan, struct survey *survey)
{
	s64 start_ms = loan->not_before_ms;
	u32 holder = loan_holder(request);

	*survey = (struct survey){ .columns = ledger_columns(&loan->layout),
				   .from_top = holder & LEDGER_LONG };
	for (int i = 0; i < survey->columns; i++) {
		s64 end_ms = ledger->column_end_ms[i];

		if (end_ms <= sf_min(start_ms, loan->now_ms)) {
			survey->use[i] = USE_FREE;
			survey->free++;
		} else if ((ledger->holder[i] ^ holder) & ~LEDGER_LONG) {
			continue;
		} else if (end_ms == start_ms || end_ms <= request->now_ms) {
			survey->use[i] = USE_AGAIN;
			survey->again++;
		} else if (end_ms > loan->now_ms) {
			survey->held++;
		}
	}
}

/*
 * How many of @free columns an account that holds @held may add. With rivals, it holds at most
 * three times what stays free. However many ask without end, they tend to equal shares, and
 * some is left for the next.
 */
static int share_of(const struct loan_request *request, int free, int held)
{
	return request->has_rivals ? sf_max(3 * free - held + 3, 0) / 4 : free;
}

static int widest_short(int room, int length_ms)
{
	return sf_max(sf_min(room * 3 / 4, room * AREA_MS / length_ms), LEAST_COLUMNS);
}

/*
 * Long loans narrow early, and in the end to one column. Many more borrowers may be about to ask,
 * and one that repeats a slow request wastes a loan.
 */
static int widest_long(int room, int whole, int length_ms)
{
	if (room < whole / 3)
		return 1;
	return sf_max(room * room / whole * room / whole * AREA_MS / length_ms, LEAST_COLUMNS);
}

static int choose_count(const struct survey *survey, const struct loan_request *request, u32 unit)
{
	int room = share_of(request, survey->free + survey->again, survey->held);
	int whole = sf_max(share_of(request, survey->columns, 0), 1);
	int wanted = (request->width + unit - 1) / unit, length_ms = request->length_ms;

	/* A greedy rival narrows a modest account's loans, but cannot end them. */
	if (survey->held < survey->columns / 2)
		room = sf_max(room, sf_min(survey->again, LEAST_COLUMNS));
	if (request->account_width) {
		whole = sf_min(whole, (int)sf_max(request->account_width / unit, 1));
		room = sf_min(room, whole - survey->held);
	}
	return sf_min(sf_min(wanted, room), survey->from_top ? widest_long(room, whole, length_ms) :
							       widest_short(room, length_ms));
}

/* The first run of @count columns with at most @fresh free ones in it, or else the longest. */
static struct columns find_run(const struct survey *survey, int count, int fresh)
{
	int step = survey->from_top ? -1 : 1, first = survey->from_top ? survey->columns - 1 : 0;
	int length = 0, used = 0;
	struct columns best = {};

	for (int n = 0; n < survey->columns && best.count < (u32)count; n++) {
		int at = first + n * step;

		if (!survey->use[at]) {
			length = 0;
			used = 0;
			continue;
		}
		length++;
		used += survey->use[at] == USE_FREE;
		while (used > fresh)
			used -= survey->use[at - --length * step] == USE_FREE;
		if ((u32)length > best.count)
			best = (struct columns){ survey->from_top ? at : at - length + 1, length };
	}
	return best;
}

int snowflake_place_loan(const struct shm_ledger *ledger, const struct loan_request *request,
			 const struct loan *loan, struct columns *place)
{
	struct survey survey;
	int count;

	take_survey(ledger, request, loan, &survey);
	if (!survey.free && !survey.again)
		return -ENOSPC;
	count = choose_count(&survey, request, ledger_unit(&loan->layout));
	if (count <= 0)
		return -EDQUOT;

	/* A renewal that moves holds two places for a while. That is only worth it to close gaps. */
	if (survey.from_top && survey.again && survey.free < survey.columns * 3 / 4) {
		*place = find_run(&survey, count, 0);
		if (place->count == (u32)count)
			return 0;
	}
	*place = find_run(&survey, count,
			  share_of(request, survey.free, survey.held + survey.again));
	return place->count ? 0 : -EDQUOT;
}
