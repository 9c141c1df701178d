/* SPDX-License-Identifier: MIT */
/*
 * Lending, as in userspace/lib/shm/ledger.h, for one sequence number of one slot.
 * The claim: no millisecond of it is given out twice.
 *
 * Two services lend from one file, and each step is one access to it. Its daemon
 * renews, releases, gives back a surplus and moves to another slot. Services and
 * the daemon are killed, and the host crashes and loses the file. Another host
 * may take the slot at any moment, and then uses every millisecond of its window.
 *
 * Clocks are arbitrary, so a loan is any part of the grant. A borrower may spend
 * it at any later time, so it counts as issued once it is answered. The store
 * is sound here: lease.pml has its faults.
 *
 * Each BREAK_* takes out one step.
 */
#define END 3		/* of time */
#ifndef CHANGES
#define CHANGES 3	/* of the grant */
#endif

mtype = { ASLEEP, WRITTEN, COUNTED, REVOKED, SHORTENED, MOVED, LEFT, RELEASING, GIVING_BACK };
mtype = { IDLE, FRAMED, SAW_COLUMN, TAKEN, RAISED };

/* The record. A write of ours succeeds only while nobody else has written. */
byte record_end;
bool ours;

/* The file. A grant on another slot is an empty one. */
byte not_before, not_after, generation;
byte column_end, slot_end, left_end;

/* The daemon. */
mtype step = ASLEEP;
byte lower_to;

typedef Service {
	mtype stage = IDLE;
	byte start, end, saw_generation, saw_column
};

Service service[2];
byte issued;		/* a bit for each millisecond */

#define me service[_pid]
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define SPAN(from, to) ((1 << (to)) - (1 << (from)))

inline issue(from, to) {
	assert(!(issued & SPAN(from, to)));
	issued = issued | SPAN(from, to)
}

inline forget(s) {
	s.stage = IDLE; s.start = 0; s.end = 0; s.saw_generation = 0; s.saw_column = 0
}

inline sleep() {
	step = ASLEEP; lower_to = 0
}

inline change_grant(start, end) {
	not_before = start; not_after = end; generation++
}

#ifdef BREAK_LEND_PAST_THE_GRANT
#define LENDS_TO (not_after -> END : 0)
#else
#define LENDS_TO not_after
#endif

inline frame(from, to) {
	me.stage == IDLE && not_before <= from && to <= LENDS_TO ->
	me.start = from; me.end = to; me.saw_generation = generation; me.stage = FRAMED
}

#ifdef BREAK_STORE_WITHOUT_COMPARING
#define COLUMN_IS_AS_SEEN true
#else
#define COLUMN_IS_AS_SEEN (column_end == me.saw_column)
#endif

#ifdef BREAK_ANSWER_WITHOUT_LOOKING_AGAIN
#define GRANT_IS_AS_SEEN true
#else
#define GRANT_IS_AS_SEEN (generation == me.saw_generation)
#endif

active [2] proctype run_service()
{
end:	do
	:: d_step { frame(0, 1) }
	:: d_step { frame(0, 2) }
	:: d_step { frame(1, 2) }
	:: d_step { frame(1, 3) }
	:: d_step { frame(2, 3) }
	:: d_step { me.stage == FRAMED && column_end <= me.start ->
		me.saw_column = column_end; me.stage = SAW_COLUMN }
	:: d_step { me.stage == SAW_COLUMN && COLUMN_IS_AS_SEEN ->
		column_end = me.end; me.saw_column = 0; me.stage = TAKEN }
#ifdef BREAK_ANSWER_BEFORE_WRITING
	:: d_step { me.stage == TAKEN && GRANT_IS_AS_SEEN -> issue(me.start, me.end); forget(me) }
#endif
	:: d_step { me.stage == TAKEN -> slot_end = MAX(slot_end, me.end); me.stage = RAISED }
	:: d_step { me.stage == RAISED && GRANT_IS_AS_SEEN -> issue(me.start, me.end); forget(me) }
	/* It refuses, starts again, or is killed. */
	:: d_step { me.stage != IDLE -> forget(me) }
	od
}

/* A claim starts where the record ends, and a renewal only raises that end. */
inline write(end) {
	step == ASLEEP && end > record_end && generation < CHANGES ->
	if
	:: ours && not_after
	:: else -> change_grant(record_end, 0)
	fi;
	ours = true; record_end = end; step = WRITTEN; lower_to = end
}

#define MAY_CHANGE (step == ASLEEP && not_after && generation < CHANGES)

active proctype run_daemon()
{
end:	do
	:: d_step { write(2) }
	:: d_step { write(3) }
	:: d_step { step == WRITTEN -> not_after = lower_to; sleep() }

#ifdef BREAK_COUNT_BEFORE_REVOKING
	:: d_step { MAY_CHANGE -> lower_to = MAX(not_before, slot_end); step = COUNTED }
	:: d_step { step == COUNTED -> change_grant(0, 0); step = RELEASING }
#endif
	:: d_step { MAY_CHANGE -> lower_to = not_before; change_grant(0, 0); step = REVOKED }
	:: d_step { step == REVOKED ->
#ifndef BREAK_RELEASE_IGNORES_LOANS
		lower_to = MAX(lower_to, slot_end);
#endif
		step = RELEASING }

	:: d_step { MAY_CHANGE && not_after > not_before + 1 ->
		change_grant(not_before, not_before + 1); step = SHORTENED }
	:: d_step { step == SHORTENED ->
#ifdef BREAK_GIVE_BACK_IGNORES_LOANS
		lower_to = not_after;
#else
		lower_to = MAX(not_after, slot_end);
#endif
		step = GIVING_BACK }

	:: d_step { MAY_CHANGE -> lower_to = not_before; change_grant(0, 0); step = MOVED }
	:: d_step { step == MOVED ->
#ifndef BREAK_MOVE_IGNORES_LOANS
		left_end = MAX(left_end, slot_end);
#endif
		step = LEFT }
	:: d_step { step == LEFT -> lower_to = MAX(lower_to, left_end); step = RELEASING }

	:: d_step { (step == RELEASING || step == GIVING_BACK) && ours ->
		record_end = lower_to; ours = (step == GIVING_BACK); sleep() }

	/* kill -9, or a write that failed. */
	:: d_step { step != ASLEEP -> sleep() }
	/* A crash. */
	:: d_step { generation < CHANGES ->
		change_grant(0, 0); column_end = 0; slot_end = 0; left_end = 0;
		forget(service[0]); forget(service[1]); sleep();
#ifdef BREAK_CRASH_FREES_THE_WINDOW
		record_end = 0
#endif
		}
	od
}

active proctype run_next_holder()
{
end:	do
	:: d_step { record_end < END ->
		issue(record_end, record_end + 1); record_end++; ours = false }
	od
}
