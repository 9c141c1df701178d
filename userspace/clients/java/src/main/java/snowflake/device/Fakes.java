// SPDX-License-Identifier: MIT
package snowflake.device;

import java.security.SecureRandom;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Makes the ids of all fakes in the process: "The fake" in docs/contract.md. */
final class Fakes {
    // How many ids each value of the time field has given. A test may come back to any of them.
    private static final Map<Long, Long> GIVEN = new HashMap<>();
    // So that two test processes with one database and one frozen date are unlikely to collide.
    private static final long START = new SecureRandom().nextLong();

    private Fakes() {
    }

    static synchronized void fill(long[] ids, Layout layout, long unixMs) {
        long lastTick = Layout.mask(layout.timeBits) & Long.MAX_VALUE;
        long lastNumber = Layout.mask(layout.bits() - layout.timeBits);
        long tick = Math.min(Math.max(unixMs - layout.epochMs, 0) / layout.tickMs, lastTick);
        for (int done = 0; done < ids.length;) {
            long number = (START & lastNumber >> 1) + GIVEN.getOrDefault(tick, 0L);
            if (number > lastNumber) {
                tick = tick + 1 & lastTick;
                continue;
            }
            GIVEN.merge(tick, 1L, Long::sum);
            long high = number >> layout.timeShift << layout.timeBits | tick;
            ids[done++] = high << layout.timeShift | number & Layout.mask(layout.timeShift);
        }
        Arrays.sort(ids);
    }
}
