// SPDX-License-Identifier: MIT
package snowflake.device;

/** The ids of a time range. Both ends are included, as in SQL's BETWEEN. */
public final class Bounds {
    private final long low;
    private final long high;

    Bounds(long low, long high) {
        this.low = low;
        this.high = high;
    }

    /** The lowest id. */
    public long low() {
        return low;
    }

    /** The highest id. */
    public long high() {
        return high;
    }

    @Override
    public String toString() {
        return low + " to " + high;
    }
}
