// SPDX-License-Identifier: MIT
package snowflake.device;

import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntSupplier;

/**
 * Lets one thread work at a time, in the order of arrival. Those that queue behind a refusal share
 * it, or each would wait for a time-out of its own.
 */
final class Turns {
    private final ReentrantLock lock = new ReentrantLock(true);
    private volatile UnavailableException failure;

    int run(IntSupplier work) {
        UnavailableException earlier = failure;
        lock.lock();
        try {
            if (failure != earlier) {
                throw failure.copy();
            }
            try {
                return work.getAsInt();
            } catch (UnavailableException e) {
                failure = e;
                throw e;
            }
        } finally {
            lock.unlock();
        }
    }
}
