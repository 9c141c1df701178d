// SPDX-License-Identifier: MIT
package snowflake.device;

import java.util.concurrent.atomic.AtomicInteger;

/** Ids that were read ahead. The number is how many of them are taken. */
final class Batch extends AtomicInteger {
    private static final long serialVersionUID = 1;

    final long[] ids;
    private final long expires;

    private Batch(long[] ids, long expires, int taken) {
        super(taken);
        this.ids = ids;
        this.expires = expires;
    }

    /** Reads about size ids, and puts the first of them in wanted. */
    static Batch read(Source from, long size, long maxAgeNs, long[] wanted) {
        long expires = System.nanoTime() + maxAgeNs;
        long[] ids = new long[(int) Math.max(Math.min(size, from.maxBatch()), wanted.length)];
        from.fill(ids);
        System.arraycopy(ids, 0, wanted, 0, wanted.length);
        return new Batch(ids, expires, wanted.length);
    }

    private boolean isFresh() {
        return System.nanoTime() - expires < 0;
    }

    /** Returns the index of one id, or a negative number. */
    int next() {
        int index = isFresh() ? getAndIncrement() : -1;
        return index < ids.length ? index : -1;
    }

    /** Gives all the ids, or none. */
    boolean fill(long[] wanted) {
        int first = isFresh() && wanted.length <= ids.length ? getAndAdd(wanted.length) : -1;
        if (first < 0 || wanted.length > ids.length - first) {
            return false;
        }
        System.arraycopy(ids, first, wanted, 0, wanted.length);
        return true;
    }

    /** A batch that ran out doubles; one that grew too old shrinks to what was used. */
    long nextSize() {
        return isFresh() ? 2L * ids.length : get();
    }
}
