// SPDX-License-Identifier: MIT
package snowflake.device;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The part of the chosen rectangle that may be spent with no lock and no review. The number is the
 * last id that was given.
 */
final class Span extends AtomicLong {
    static final long NONE = -1;

    private static final long serialVersionUID = 1;
    private static final long SEALED = Long.MAX_VALUE;

    // It starts in the millisecond start, with the id first.
    private final long start;
    private final long end;
    private final long first;
    private final long width;
    private final int shift;

    /** Gives the first ids at once, so that its maker has them whatever other threads do. */
    Span(Rectangle chosen, long start, long end, long[] ids, int from, int count) {
        this.start = start;
        this.end = end;
        width = chosen.width;
        shift = chosen.layout.timeShift;
        first = start - chosen.layout.epochMs << shift | chosen.first;
        set(first + count - 1);
        write(first, ids, from, count);
    }

    private static void write(long id, long[] ids, int from, int count) {
        for (int i = 0; i < count; i++) {
            ids[from + i] = id + i;
        }
    }

    /** Returns the first id of this millisecond, or NONE. */
    private long lowest() {
        long now = System.currentTimeMillis();
        return now < start || now >= end ? NONE : first + (now - start << shift);
    }

    /** Returns one id, or NONE. */
    long next() {
        long low = lowest();
        while (low != NONE) {
            long newest = get();
            if (newest - low >= width - 1) {
                break;
            }
            long id = Math.max(newest + 1, low);
            if (compareAndSet(newest, id)) {
                return id;
            }
        }
        return NONE;
    }

    /**
     * Returns how many ids it put in the array. It begins no millisecond for a call that one could
     * not satisfy, so that the spender sees that call's demand.
     */
    int fill(long[] ids, int from) {
        int wanted = ids.length - from;
        long low = lowest();
        while (low != NONE) {
            long newest = get();
            if (newest - low >= width - 1 || newest < low && wanted > width) {
                break;
            }
            long id = Math.max(newest + 1, low);
            int count = (int) Math.min(wanted, width - (id - low));
            if (compareAndSet(newest, id + count - 1)) {
                write(id, ids, from, count);
                return count;
            }
        }
        return 0;
    }

    /** Ends it for every thread, and returns the millisecond of its last id. */
    long seal() {
        return start + (getAndSet(SEALED) - first >> shift);
    }
}
