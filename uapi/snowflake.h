/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/snowflake.
 *
 * read() fills its buffer with 64-bit ids in host byte order. From the high
 * bit to the low one, with the widths that struct snowflake_info reports:
 *
 *	zero bits | milliseconds since the epoch | dc | worker | sequence
 *
 * The size rounds down to a multiple of 8; 1 to 7 bytes is EINVAL. A signal or
 * an error after the first id gives a short count. With O_NONBLOCK a read may
 * be short, and gives EAGAIN where it would sleep. enum snowflake_state lists
 * the refusals. Never read through a buffer that fork() could copy.
 *
 * Every *_ms field is in Unix milliseconds unless it is a duration.
 *
 * The structs are the same on 32 and 64 bit, and grow only at the end. The
 * kernel takes their size from the request number: it zeroes output that it
 * does not know, and requires input that it does not know to be zero.
 *
 * Errors of every ioctl:
 *	ENOTTY	unknown request, or not /dev/snowflake
 *	EINVAL	struct too small, unknown flag, or non-zero padding or tail
 *	EFAULT	bad pointer
 * and of those that change the grant:
 *	EBADF		the descriptor is not open for writing
 *	ECANCELED	@generation is no longer the module's
 * A refused ioctl changes nothing.
 *
 * Linux has no errnos for these causes, so the device borrows others. Their
 * usual text, in quotes, misleads; a program should print the cause.
 *	ESTALE		"Stale file handle": the VM was cloned or restored, and a
 *			copy may hold the same grant. Opening again does not help.
 *	ENODATA		"No data available": there is no grant.
 *	ERANGE		"Numerical result out of range": the clock is before the
 *			epoch, or past the end of the time field.
 *	EKEYEXPIRED	"Key has expired": the grant's window has ended. No key
 *			is involved.
 *	ETIME		"Timer expired": the clock is behind the newest id or the
 *			start of the grant. It is not a time-out.
 *	ECANCELED	"Operation canceled": the grant has changed since the
 *			caller read it. Read it again, and decide again.
 *	EDOM		"Numerical argument out of domain": the dc or the worker
 *			does not fit in its field.
 *	ESPIPE		"Illegal seek": a read of /dev/snowflake-text would give a
 *			piece of a line that this reader did not begin.
 *
 * Opening for writing takes CAP_SYS_ADMIN in the initial user namespace
 * (EPERM), and only one such open file can exist (EBUSY).
 */
#ifndef _UAPI_SNOWFLAKE_H
#define _UAPI_SNOWFLAKE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define SNOWFLAKE_TOKEN_SIZE 16

/* The not_after_ms of a grant that never expires. */
#define SNOWFLAKE_NO_END 0x7fffffffffffffffLL

/**
 * enum snowflake_state - what a read gets; the first refusal that applies wins
 * @SNOWFLAKE_STATE_READY: ids
 * @SNOWFLAKE_STATE_CLONED: ESTALE; the VM was cloned or restored
 * @SNOWFLAKE_STATE_UNCONFIGURED: ENODATA; there is no grant
 * @SNOWFLAKE_STATE_OUT_OF_RANGE: ERANGE; the clock is outside the time field
 * @SNOWFLAKE_STATE_EXPIRED: EKEYEXPIRED; the clock has reached not_after_ms
 * @SNOWFLAKE_STATE_CLOCK_BEHIND: the clock is before resume_ms, and max_ahead_ms
 *	does not apply; a wait if that takes at most max_wait_ms, else ETIME at once
 */
enum snowflake_state {
	SNOWFLAKE_STATE_READY = 0,
	SNOWFLAKE_STATE_CLONED = 1,
	SNOWFLAKE_STATE_UNCONFIGURED = 2,
	SNOWFLAKE_STATE_OUT_OF_RANGE = 3,
	SNOWFLAKE_STATE_EXPIRED = 4,
	SNOWFLAKE_STATE_CLOCK_BEHIND = 5,
};

/* SNOWFLAKE_SET_REWIND is understood. */
#define SNOWFLAKE_FEATURE_REWIND 0x1
/* The kernel can report a VM clone. The hypervisor must also announce it. */
#define SNOWFLAKE_FEATURE_VMFORK 0x2
/* max_ahead_ms, SNOWFLAKE_INFO_AHEAD and ids_ahead exist. */
#define SNOWFLAKE_FEATURE_AHEAD 0x4

/* There is a grant. Without one, its fields in snowflake_info are zero. */
#define SNOWFLAKE_INFO_GRANTED 0x1
/* The state is ready only thanks to max_ahead_ms: ids are last_ms - now_ms ahead of the clock. */
#define SNOWFLAKE_INFO_AHEAD 0x2

/**
 * struct snowflake_info - one consistent view of the generator
 * @features: SNOWFLAKE_FEATURE_*
 * @generation: starts random; set, revoke and a VM clone change it
 * @epoch_ms: the time that a zero time field stands for
 * @end_ms: the first millisecond that the time field cannot hold
 * @now_ms: the clock reading by which @state was judged
 * @last_ms: the newest millisecond issued, or 0; only a rewind lowers it
 * @resume_ms: the larger of @last_ms and @not_before_ms
 * @not_before_ms: the first timestamp of the grant
 * @not_after_ms: the first timestamp past the grant, or SNOWFLAKE_NO_END
 * @token: the grant's owner; all zero for a manual grant; not a secret
 * @dc: the grant's data centre
 * @worker: the grant's worker
 * @state: enum snowflake_state
 * @flags: SNOWFLAKE_INFO_*
 * @max_wait_ms: the longest that a read waits for a clock that is behind
 * @seq_spread: a millisecond's first sequence cycles through this many values
 * @time_bits: width of the time field
 * @dc_bits: width of the dc field
 * @worker_bits: width of the worker field
 * @seq_bits: width of the sequence field
 * @pad: zero
 * @max_ahead_ms: how far the clock may be behind @last_ms while ids go on
 * @pad2: zero
 */
struct snowflake_info {
	__u64 features;
	__u64 generation;
	__s64 epoch_ms;
	__s64 end_ms;
	__s64 now_ms;
	__s64 last_ms;
	__s64 resume_ms;
	__s64 not_before_ms;
	__s64 not_after_ms;
	__u8 token[SNOWFLAKE_TOKEN_SIZE];
	__u32 dc;
	__u32 worker;
	__u32 state;
	__u32 flags;
	__u32 max_wait_ms;
	__u32 seq_spread;
	__u8 time_bits;
	__u8 dc_bits;
	__u8 worker_bits;
	__u8 seq_bits;
	__u32 pad;
	__u32 max_ahead_ms;
	__u32 pad2;
};

/**
 * struct snowflake_stats - counters since the module was loaded
 * @ids_issued: ids taken by reads, including any that a bad buffer lost
 * @clock_rollbacks: episodes in which a read saw the clock before last_ms
 * @sequence_overflows: milliseconds in which a read found no id left for it
 * @waits: times that a read slept
 * @wait_ns: time that reads slept, summed over all readers
 * @refused_cloned: reads stopped by ESTALE
 * @refused_unconfigured: reads stopped by ENODATA
 * @refused_out_of_range: reads stopped by ERANGE
 * @refused_expired: reads stopped by EKEYEXPIRED
 * @refused_clock_behind: reads stopped by ETIME
 * @ids_ahead: those of @ids_issued whose timestamp was ahead of the clock
 */
struct snowflake_stats {
	__u64 ids_issued;
	__u64 clock_rollbacks;
	__u64 sequence_overflows;
	__u64 waits;
	__u64 wait_ns;
	__u64 refused_cloned;
	__u64 refused_unconfigured;
	__u64 refused_out_of_range;
	__u64 refused_expired;
	__u64 refused_clock_behind;
	__u64 ids_ahead;
};

/*
 * Start after the newest millisecond of the new slot, not of the host. Later
 * ids may then be smaller than earlier ones, but none repeats: the module
 * remembers every slot that it has used since it was loaded.
 */
#define SNOWFLAKE_SET_REWIND 0x1

/**
 * struct snowflake_set - replace the grant, and clear the cloned state
 * @generation: in, the generation last read; out, the new one
 * @not_before_ms: the first timestamp that ids may have; not negative
 * @not_after_ms: the first that they may not; at least @not_before_ms
 * @token: kept for the owner to recognise; all zero for a manual grant
 * @dc: must fit in dc_bits
 * @worker: must fit in worker_bits
 * @flags: SNOWFLAKE_SET_*
 * @pad: zero
 *
 * The grant's first id is in a millisecond after the newest one issued.
 * Errors: EDOM, the slot does not fit; EINVAL, a bad window; ENOMEM.
 */
struct snowflake_set {
	__u64 generation;
	__s64 not_before_ms;
	__s64 not_after_ms;
	__u8 token[SNOWFLAKE_TOKEN_SIZE];
	__u32 dc;
	__u32 worker;
	__u32 flags;
	__u32 pad;
};

/**
 * struct snowflake_extend - move the end of the grant, even an expired one
 * @generation: the generation last read; it stays the same
 * @not_after_ms: the new end; at least the current one
 * @flags: zero
 * @pad: zero
 *
 * Errors: ENODATA or ESTALE, there is no grant; EINVAL, an earlier end.
 */
struct snowflake_extend {
	__u64 generation;
	__s64 not_after_ms;
	__u32 flags;
	__u32 pad;
};

/**
 * struct snowflake_revoke - end the grant
 * @generation: in, the generation last read; out, the new one
 * @end_ms: in, zero; out, where the slot's next holder may start: the larger
 *	of not_before_ms and the slot's newest millisecond + 1
 * @flags: zero
 * @pad: zero
 *
 * Errors: ENODATA or ESTALE, there is no grant.
 */
struct snowflake_revoke {
	__u64 generation;
	__s64 end_ms;
	__u32 flags;
	__u32 pad;
};

#define SNOWFLAKE_IOC_MAGIC 0xD7

#define SNOWFLAKE_IOC_INFO   _IOR(SNOWFLAKE_IOC_MAGIC, 0, struct snowflake_info)
#define SNOWFLAKE_IOC_STATS  _IOR(SNOWFLAKE_IOC_MAGIC, 1, struct snowflake_stats)
#define SNOWFLAKE_IOC_SET    _IOWR(SNOWFLAKE_IOC_MAGIC, 2, struct snowflake_set)
#define SNOWFLAKE_IOC_EXTEND _IOW(SNOWFLAKE_IOC_MAGIC, 3, struct snowflake_extend)
#define SNOWFLAKE_IOC_REVOKE _IOWR(SNOWFLAKE_IOC_MAGIC, 4, struct snowflake_revoke)

#endif /* _UAPI_SNOWFLAKE_H */
