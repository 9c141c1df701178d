// SPDX-License-Identifier: MIT
package snowflake.device;

import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The part of the chosen rectangle that may be spent with no lock and no review. It is set anew in
 * place, so that it stays beside its Snowflake in memory.
 *
 * <p>The number is the last id that was given, and never comes back to an earlier one. The fields
 * change only while it is sealed, so a swap that succeeds shows that they were read whole.
 */
final class Span extends AtomicLong {
    static final long NONE = -1;

    private static final long serialVersionUID = 1;
    private static final long SEALED = Long.MAX_VALUE;

    // It starts in the millisecond start, with the id first.
    private long start;
    private long end;
    private long first;
    private long width;
    private int shift;

    Span() {
        super(SEALED);
    }

    /** Sets a sealed span. It gives the first ids at once, whatever other threads want. */
    int begin(Rectangle chosen, long startMs, long endMs, long[] ids, int from) {
        start = startMs;
        end = endMs;
        width = chosen.width;
        shift = chosen.layout.timeShift;
        first = start - chosen.layout.epochMs << shift | chosen.first;
        int count = (int) Math.min(ids.length - from, width);
        set(first + count - 1);
        write(first, ids, from, count);
        return count;
    }

    /** Ends it for every thread, and returns the millisecond of its last id. */
    long seal() {
        long newest = getAndSet(SEALED);
        // Keeps the next begin() from showing before the seal does.
        VarHandle.storeStoreFence();
        return start + (newest - first >> shift);
    }

    private static void write(long id, long[] ids, int from, int count) {
        for (int i = 0; i < count; i++) {
            ids[from + i] = id + i;
        }
    }

    /** Returns the first id of a millisecond, or NONE. */
    private long lowest(long now) {
        return now < start || now >= end ? NONE : first + (now - start << shift);
    }

    /** Returns one id, or NONE. */
    long next() {
        for (long now = System.currentTimeMillis();;) {
            long newest = get();
            long low = lowest(now);
            if (low == NONE || newest >= low + width - 1) {
                return NONE;
            }
            long id = Math.max(newest + 1, low);
            if (compareAndSet(newest, id)) {
                return id;
            }
        }
    }

    /**
     * Returns how many ids it put in the array. It begins no millisecond for a call that one could
     * not satisfy, so that the spender sees that call's demand.
     */
    int fill(long[] ids, int from) {
        int wanted = ids.length - from;
        for (long now = System.currentTimeMillis();;) {
            long newest = get();
            long low = lowest(now);
            long high = low + width - 1;
            if (low == NONE || newest >= high || newest < low && wanted > width) {
                return 0;
            }
            long id = Math.max(newest + 1, low);
            int count = (int) Math.min(wanted, high - id + 1);
            if (compareAndSet(newest, id + count - 1)) {
                write(id, ids, from, count);
                return count;
            }
        }
    }
}
