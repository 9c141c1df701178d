/* SPDX-License-Identifier: MIT */
/*
 * Rule 14 of docs/protocol.md: migrate's hand-over of one slot, under two hosts.
 * The claim: no millisecond of the slot is issued twice.
 *
 * Store 0 is the old one. Two runs of migrate race, and may name different new
 * stores. A host may change its URL at any time, to any store and back, and
 * keeps its grant meanwhile. Clocks are arbitrary, and migrate may take the slot
 * for lapsed at any moment. Within a budget of faults, migrate is killed, one of
 * its writes is visible without being durable, and a record is lost and repaired.
 *
 * lease.pml checks what happens within one store, so a host's write and its
 * grant are one step here.
 */
#ifndef WRITES
#define WRITES 3
#endif
#ifndef FAULTS
#define FAULTS 1
#endif
#define STORES 3
#define MAX(a, b) ((a) > (b) -> (a) : (b))

typedef Record {
	bool closed;
	byte token;	/* 0 if free */
	byte end;
	byte version
};

Record visible[STORES], durable[STORES];
byte successor;		/* in the old store's identity; 0 while it is whole */
byte issued;		/* a bit for each millisecond */
byte tokens, writes, faults;

#define copy(to, from) \
	to.closed = from.closed; to.token = from.token; to.end = from.end; to.version = from.version
#define clear(record) record.closed = false; record.token = 0; record.end = 0; record.version = 0

inline commit(store) {
	visible[store].version = visible[store].version + 1;
	copy(durable[store], visible[store])
}

inline lease(store, now) {
#ifndef BREAK_14_CLAIM_A_CLOSED_SLOT
	!visible[store].closed &&
#endif
	writes < WRITES ->
	writes++;
	if
	:: token && visible[store].token == token
	:: else -> tokens++; token = tokens; next = MAX(next, visible[store].end)
	fi;
	visible[store].token = token;
	visible[store].end = MAX(visible[store].end, now + 1);
	commit(store);
	not_after = visible[store].end
}

inline release(store) {
	token && visible[store].token == token && !visible[store].closed && writes < WRITES ->
	writes++;
	visible[store].token = 0; visible[store].end = next;
	commit(store);
	token = 0; next = 0; not_after = 0
}

inline issue(ms) {
	token && ms >= next && ms < not_after ->
	assert(!(issued & (1 << ms)));
	issued = issued | (1 << ms);
	next = ms + 1
}

proctype host()
{
	byte token, next, not_after;

end:	do
	:: d_step { lease(0, 0) }
	:: d_step { lease(0, 1) }
	:: d_step { lease(1, 0) }
	:: d_step { lease(1, 1) }
	:: d_step { lease(2, 0) }
	:: d_step { release(0) }
	:: d_step { release(1) }
	:: d_step { issue(0) }
	:: d_step { issue(1) }
	od
}

mtype = { IDLE, CLOSING, OPENING };

inline forget() {
	step = IDLE; clear(old); clear(new)
}

/* The new store's record is read first, and must still be closed. */
inline look() {
#ifndef BREAK_14_TWO_SUCCESSORS
	(!successor || successor == to) &&
#endif
	visible[to].closed && step == IDLE && runs < 2 ->
	runs++; successor = to; copy(new, visible[to]); copy(old, visible[0]);
	step = CLOSING;
#ifdef BREAK_14_TRUST_A_CLOSED_RECORD
	step = (old.closed -> OPENING : CLOSING)
#endif
#ifdef BREAK_14_OPEN_BEFORE_CLOSING
	step = OPENING
#endif
}

#ifdef BREAK_14_CLOSE_WITHOUT_COMPARING
#define MAY_CLOSE true
#else
#define MAY_CLOSE (visible[0].version == old.version)
#endif

inline open() {
	visible[to].closed = false;
	visible[to].end = MAX(old.end, new.end);
#ifdef BREAK_14_FORGET_A_REPAIR
	visible[to].end = old.end;
#endif
#ifdef BREAK_14_OPEN_AT_NOW
	visible[to].end = 0;
#endif
	/* After a repair there, the old holder is not the last. */
	visible[to].token = (new.end -> 0 : old.token);
	commit(to)
}

proctype migrate(byte to)
{
	mtype step = IDLE;
	Record old, new;
	byte runs;

end:	do
	:: d_step { look() }
	:: d_step { step == CLOSING && MAY_CLOSE -> visible[0].closed = true; commit(0); step = OPENING }
	:: d_step { step == CLOSING && MAY_CLOSE && faults < FAULTS ->
		faults++; visible[0].closed = true; visible[0].version++; forget() }
	:: d_step { step == OPENING && visible[to].version == new.version -> open(); forget() }
	/* It is killed, or loses a race. */
	:: d_step { step != IDLE -> forget() }
	od
}

/* The floor is no earlier than the lost end. Nobody knows whether the record was closed. */
inline repair(store) {
	faults < FAULTS && (!store || successor == store) ->
	faults++;
	visible[store].token = 0;
	visible[store].closed = successor != 0;
#ifdef BREAK_14_REPAIR_OPENS_THE_OLD
	visible[store].closed = visible[store].closed && store;
#endif
#ifdef BREAK_14_REPAIR_OPENS_THE_NEW
	visible[store].closed = visible[store].closed && !store;
#endif
	commit(store)
}

init
{
	byte second;

	atomic {
		visible[1].closed = true; durable[1].closed = true;
		visible[2].closed = true; durable[2].closed = true;
		select(second : 1 .. 2);
		run host(); run host(); run migrate(1); run migrate(second)
	}
end:	do
	/* A crash of the old store loses what it never acknowledged. */
	:: d_step { visible[0].version != durable[0].version ->
		visible[0].closed = durable[0].closed; commit(0) }
	:: d_step { repair(0) }
	:: d_step { repair(1) }
	od
}
