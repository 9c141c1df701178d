// SPDX-License-Identifier: MIT
package snowflake.device;

import java.util.concurrent.atomic.AtomicLong;

/** Consecutive ids of a batch, which threads take with no lock. The number is how many are left. */
final class Run extends AtomicLong {
    private static final long serialVersionUID = 1;

    /** One more than its last id. */
    final long end;
    final long expires;

    Run(long last, int count, long expires) {
        super(count);
        end = last + 1;
        this.expires = expires;
    }

    /** Ends it for every thread, and returns how many ids nobody took. */
    int seal() {
        return (int) Math.max(getAndSet(0), 0);
    }
}
