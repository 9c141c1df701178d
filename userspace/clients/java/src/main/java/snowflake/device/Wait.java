// SPDX-License-Identifier: MIT
package snowflake.device;

import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * A time-out. It ends even where faketime has stopped the monotonic clock. Like a read of the
 * device, its sleeps outlast an interrupt and leave that pending.
 */
final class Wait {
    static final long NS_PER_MS = 1_000_000;

    private long deadline;

    Wait(long timeoutNs) {
        deadline = System.nanoTime() + timeoutNs;
    }

    long leftNs() {
        return deadline - System.nanoTime();
    }

    void check() {
        if (leftNs() <= 0) {
            throw new UnavailableException("busy",
                    "no id could be made within the time-out; does the clock stand still?", null);
        }
    }

    void sleep(long ns) {
        sleepUnless(() -> false, ns);
    }

    /** Whoever makes done true must then unpark this thread. */
    void sleepUnless(BooleanSupplier done, long ns) {
        Thread self = Thread.currentThread();
        // Uses up any permit, which would end a park at once, as if the clock stood still.
        LockSupport.unpark(self);
        LockSupport.park();
        boolean interrupted = false;
        for (long left = ns; left > 0 && !done.getAsBoolean();) {
            interrupted |= Thread.interrupted();
            long before = System.nanoTime();
            LockSupport.parkNanos(left);
            long slept = System.nanoTime() - before;
            if (slept == 0 && !self.isInterrupted() && !done.getAsBoolean()) {
                slept = left;
                deadline -= left;
            }
            left -= slept;
        }
        if (interrupted) {
            self.interrupt();
        }
    }
}
