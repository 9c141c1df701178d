// SPDX-License-Identifier: MIT
package snowflake.device;

import java.time.Instant;
import java.util.Map;

/** An id taken apart. */
public final class Decoded {
    private final long unixMs;
    private final Map<String, Long> fields;

    Decoded(long unixMs, Map<String, Long> fields) {
        this.unixMs = unixMs;
        this.fields = fields;
    }

    /** When the id was made, in Unix milliseconds. */
    public long unixMs() {
        return unixMs;
    }

    /** When the id was made. */
    public Instant time() {
        return Instant.ofEpochMilli(unixMs);
    }

    /** All but the time, by name: dc, worker, sequence and node in the default layout. */
    public Map<String, Long> fields() {
        return fields;
    }

    @Override
    public String toString() {
        return time() + " " + fields;
    }
}
