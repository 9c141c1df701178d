/* SPDX-License-Identifier: MIT */
/*
 * The lease protocol of userspace/daemon/lease/, for two hosts and one slot.
 * The claim: no millisecond of the slot is issued twice.
 *
 * Clocks are arbitrary: each reading is any time at all. A host may take the
 * slot at any moment, since rule 8 is a courtesy and not a safeguard. A pause
 * is the other host running first. Within a budget of faults, daemons are
 * killed, hosts lose power or are cloned, writes are lost, late, or visible
 * without being durable, and the record is lost and repaired.
 *
 * Repair rests on two assumptions, which docs/protocol.md states: its floor is no
 * earlier than the lost end, and a holder can tell by its uptime whether another
 * host has had the time to take the slot.
 *
 * Each BREAK_* takes out part of a rule of docs/protocol.md.
 */
#ifndef WRITES
#define WRITES 4
#endif
#ifndef FAULTS
#define FAULTS 2
#endif
#define WINDOW 1
#define REPAIRED 255	/* the token of a repaired record */

mtype = { SEEKING, CLAIMING, ADOPTING, HOLDING, RELEASING };
mtype = { ASLEEP, WRITING, GRANTING, SHORTENED, GIVING_BACK };

typedef Record {
	byte token;	/* 0 if free */
	byte start;
	byte end;
	byte version
};

typedef Host {
	/* The module. */
	byte grant;		/* its token, or 0 */
	byte next;		/* what revoke would return */
	byte not_after;
	bool changed;		/* the generation is not the one that the daemon read */

	/* The daemon. */
	mtype step = ASLEEP;
	mtype phase = SEEKING;
	byte token;
	byte revoked;		/* the end to which it means to lower the record */
	bool outstanding;
	bool recent;		/* too little time has passed for another host to take the slot */
	Record seen
};

Host host[2];
Record visible, durable;
Record late;		/* a write on its way; its version is the one that it expects */
byte late_expects;	/* and the token that its writer saw */
bool in_flight;
byte issued;		/* a bit for each millisecond */
byte versions, tokens, writes, faults;

Record wanted;		/* the write being composed */

#define me host[_pid]
#define other host[1 - _pid]
#define MAX(a, b) ((a) > (b) -> (a) : (b))

#ifdef BREAK_4_COMPARE_VALUES
#define MATCHES(record, expects) (visible.token == expects)
#else
#define MATCHES(record, expects) (visible.version == record.version)
#endif

#define assign(to, t, s, e, v) to.token = t; to.start = s; to.end = e; to.version = v
#define copy(to, from) assign(to, from.token, from.start, from.end, from.version)

#ifdef BREAK_12_REPAIR_AS_FREE
#define HELD(record) (record.token && record.token != REPAIRED)
#else
#define HELD(record) (record.token)
#endif

inline apply(record) {
	/* Rule 8: whoever takes a held slot has watched it for three renewals. */
	host[0].recent = host[0].recent && !(HELD(visible) && record.token != host[0].token);
	host[1].recent = host[1].recent && !(HELD(visible) && record.token != host[1].token);
	versions++;
	assign(visible, record.token, record.start, record.end, versions)
}

inline forget(h) {
	h.step = ASLEEP; h.phase = SEEKING; h.token = 0; h.revoked = 0; h.outstanding = false;
	h.recent = false;
	assign(h.seen, 0, 0, 0, 0)
}

inline take_stock(h) {
	forget(h);
	h.changed = false;
	if
	:: h.grant -> h.phase = ADOPTING; h.token = h.grant; h.outstanding = true
	:: else
	fi
}

inline revoke(h) {
	h.grant = 0; h.next = 0; h.not_after = 0
}

#ifdef BREAK_12_RESUME_WHEN_LATE
#define MAY_RESUME (me.phase == HOLDING && visible.token == REPAIRED)
#else
#define MAY_RESUME (me.phase == HOLDING && visible.token == REPAIRED && me.recent)
#endif

inline get() {
	if
	/* Rule 12: the running holder takes a repaired record as its own. */
	:: MAY_RESUME ->
		me.step = WRITING; me.outstanding = false;
		assign(me.seen, me.token, me.seen.start, visible.end, visible.version)
	:: me.phase == SEEKING ->
#ifdef BREAK_4_REUSE_TOKEN
		me.token = _pid + 1;
#else
		tokens++; me.token = tokens;
#endif
		me.phase = CLAIMING; me.step = WRITING; copy(me.seen, visible)
	:: else ->
		if
		:: visible.token != me.token &&
		   !(me.phase == CLAIMING && visible.version == me.seen.version) ->
			forget(me)
		:: visible.token == me.token && me.phase != ADOPTING &&
		   visible.version > me.seen.version && !me.outstanding ->
			/* Rule 6: a twin. */
			if
			:: me.phase == HOLDING && !me.changed -> revoke(me)
			:: else
			fi;
			forget(me)
		:: else ->
			if
			:: me.phase == ADOPTING -> me.phase = HOLDING
			:: me.phase != ADOPTING && visible.version > me.seen.version ->
				me.outstanding = false
			:: else
			fi;
			me.step = WRITING;
#ifdef BREAK_3_TRUST_READ_BACK
			if
			:: visible.token == me.token && me.phase != RELEASING -> me.step = GRANTING
			:: else
			fi;
#endif
			copy(me.seen, visible)
		fi
	fi
}

inline compose(now) {
	copy(wanted, me.seen);
	if
	:: me.phase == RELEASING ->
		wanted.token = 0;
#ifdef BREAK_2_RELEASE_AT_NOW
		wanted.end = now
#else
		wanted.end = me.revoked
#endif
	:: me.step == GIVING_BACK -> wanted.end = me.revoked
	:: else ->
		if
		:: wanted.token != me.token ->
			wanted.token = me.token;
#ifdef BREAK_1_START_AT_NOW
			wanted.start = now
#else
			wanted.start = wanted.end
#endif
		:: else
		fi;
#ifdef BREAK_1_END_MAY_FALL
		wanted.end = now + WINDOW
#else
		wanted.end = MAX(wanted.end, now + WINDOW)
#endif
	fi
}

inline unknown() {
	faults++;
	me.outstanding = true;
#ifdef BREAK_3_GRANT_UNACKNOWLEDGED
	me.step = (me.phase == RELEASING -> ASLEEP : GRANTING);
	copy(me.seen, wanted)
#else
	me.step = ASLEEP
#endif
}

inline swap() {
	writes++;
	if
	:: d_step { compose(0) }
	:: d_step { compose(1) }
	fi;
	if
	:: MATCHES(wanted, me.seen.token) ->
		apply(wanted); copy(durable, visible);
		if
		:: me.phase == RELEASING -> forget(me)
		:: else ->
			copy(me.seen, visible); me.outstanding = false; me.recent = true;
			me.step = GRANTING
		fi
	:: !MATCHES(wanted, me.seen.token) -> me.step = ASLEEP
	/* It may stay in flight for ever, which is a lost write. */
	:: faults < FAULTS && !in_flight ->
		copy(late, wanted); late_expects = me.seen.token; in_flight = true; unknown()
	:: faults < FAULTS && MATCHES(wanted, me.seen.token) -> apply(wanted); unknown()
	fi;
	me.revoked = (me.phase == RELEASING -> me.revoked : 0);
	assign(wanted, 0, 0, 0, 0)
}

/* Rule 11: first the module's grant is shortened, */
inline shorten() {
#ifdef BREAK_11_LOOK_BEFORE_SHORTENING
	me.revoked = WINDOW;
#endif
#ifdef BREAK_11_GRANT_STAYS_LONG
	skip;
#else
	me.not_after = WINDOW;
#endif
	me.step = SHORTENED
}

/* and then it is asked how far it has issued. */
inline look() {
	if
	:: me.changed -> me.step = ASLEEP; me.revoked = 0
	:: else ->
		me.revoked = (me.revoked -> me.revoked : MAX(WINDOW, me.next));
		me.step = GIVING_BACK
	fi
}

/* Nothing can be done with a lost record, so its loss and its repair are one step. */
inline repair() {
#ifdef BREAK_12_FLOOR_BEFORE_LOST_END
	visible.end = 0;
#else
	visible.end = MAX(visible.end, durable.end);
#endif
	versions++;
	assign(visible, REPAIRED, visible.end, visible.end, versions);
	copy(durable, visible)
}

inline install() {
#ifdef BREAK_5_GENERATION_AFTER_WRITE
	me.changed = false;
#endif
	if
	:: me.changed
	:: !me.changed && me.phase == CLAIMING ->
		me.grant = me.token; me.phase = HOLDING;
		me.next = MAX(me.next, me.seen.start); me.not_after = me.seen.end
	:: else -> me.not_after = MAX(me.not_after, me.seen.end)
	fi;
	me.step = ASLEEP
}

inline issue(ms) {
	me.grant && ms >= me.next && ms < me.not_after ->
	assert(!(issued & (1 << ms)));
	issued = issued | (1 << ms);
	me.next = ms + 1
}

/* The other host is replaced by a copy of this one, which is told that it is a copy. */
inline clone() {
	other.step = me.step; other.phase = me.phase; other.token = me.token;
	other.revoked = me.revoked; other.outstanding = me.outstanding;
	other.recent = me.recent;
	copy(other.seen, me.seen);
	revoke(other);
	other.changed = true;
#ifdef BREAK_2_RELEASE_AFTER_CLONE
	if
	:: me.phase == HOLDING && me.step == ASLEEP ->
		other.phase = RELEASING; other.revoked = me.next; other.changed = false
	:: else
	fi
#endif
}

active [2] proctype run_host()
{
end:	do
	:: d_step { me.step == ASLEEP && me.changed -> take_stock(me) }
	/* These go ahead after a change too: it may have come just after the daemon looked. */
	:: d_step { me.step == ASLEEP && writes < WRITES -> get() }
	:: atomic { (me.step == WRITING || me.step == GIVING_BACK ||
		     me.step == ASLEEP && me.phase == HOLDING) && writes < WRITES -> swap() }
	:: d_step { me.step == ASLEEP && me.phase == HOLDING && !me.changed &&
		me.not_after > WINDOW && writes < WRITES -> shorten() }
	:: d_step { me.step == SHORTENED -> look() }
	:: d_step { me.step == GRANTING -> install() }
	:: d_step { me.step == ASLEEP && !me.changed && me.grant && me.grant == me.token ->
		me.phase = RELEASING; me.revoked = me.next; revoke(me) }

	:: d_step { issue(0) }
	:: d_step { issue(1) }

	/* kill -9; a power cut; a clone. */
	:: d_step { faults < FAULTS -> faults++; take_stock(me) }
	:: d_step { faults < FAULTS -> faults++; revoke(me); take_stock(me) }
	:: d_step { faults < FAULTS -> faults++; clone() }
	od
}

active proctype run_store()
{
end:	do
	:: d_step { in_flight && MATCHES(late, late_expects) ->
		apply(late); copy(durable, visible);
		in_flight = false; late_expects = 0; assign(late, 0, 0, 0, 0) }
	/* A crash loses what was never acknowledged. No version is used twice. */
	:: d_step { visible.version != durable.version -> copy(visible, durable) }
	:: d_step { faults < FAULTS -> faults++; repair() }
	/* A floor may also be later than it need be. */
	:: d_step { faults < FAULTS -> faults++; visible.end = 2 * WINDOW; repair() }
	od
}
