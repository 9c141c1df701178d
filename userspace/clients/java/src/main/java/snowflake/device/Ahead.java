// SPDX-License-Identifier: MIT
package snowflake.device;

/** Keeps one batch of ids that were read ahead, and hands it out a run at a time. */
final class Ahead {
    private final long maxAgeNs;
    private volatile Run run;

    // Guards the fields below it, and the replacing of run.
    private final Turns turns = new Turns();
    private long[] batch = {};
    private long expires;
    // How many of the batch have gone to callers or into the run.
    private int used;

    Ahead(long maxAgeNs) {
        this.maxAgeNs = maxAgeNs;
    }

    /** Returns the run that follows those ids, or null. */
    Run fill(Source from, long[] ids) {
        turns.run(() -> {
            serve(from, ids);
            return ids.length;
        });
        return run;
    }

    private void serve(Source from, long[] ids) {
        if (run != null) {
            used -= run.seal();
            run = null;
        }
        long now = System.nanoTime();
        boolean fresh = now - expires < 0;
        if (!fresh || ids.length > batch.length - used) {
            // A batch that ran out doubles; one that grew too old shrinks to what was used.
            long size = Math.min(fresh ? 2L * batch.length : used, from.maxBatch());
            read(from, (int) Math.max(size, ids.length));
            expires = now + maxAgeNs;
        }
        System.arraycopy(batch, used, ids, 0, ids.length);
        used += ids.length;
        if (used < batch.length) {
            int last = endOfRun(from.maxBatch());
            run = new Run(batch[last], last + 1 - used, expires);
            used = last + 1;
        }
    }

    private void read(Source from, int size) {
        long[] ids = size == batch.length ? batch : new long[size];
        // A read that fails leaves none.
        batch = new long[0];
        used = 0;
        from.fill(ids);
        batch = ids;
    }

    /**
     * Increasing ids have no gap if their ends are as far apart as their places. A run stops before
     * a multiple of block, so it has one slot and one millisecond, and no rewind can lie in it.
     */
    private int endOfRun(int block) {
        int low = used;
        int high = Math.min(batch.length, used + block - Math.floorMod(batch[used], block)) - 1;
        while (low < high) {
            int middle = low + high + 1 >>> 1;
            if (batch[middle] - batch[used] == middle - used) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }
}
