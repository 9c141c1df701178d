// SPDX-License-Identifier: MIT
package snowflake.device;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What the bits of an id mean. An id does not reveal its own layout. */
public final class Layout {
    static final List<String> MODULE_NAMES = List.of("time", "dc", "worker", "sequence");
    static final Layout TWITTER = ofModule(new int[] {41, 5, 5, 12}, 1288834974657L);

    final long epochMs;
    final long tickMs;
    final int timeBits;
    final int timeShift;
    final int lastBits;
    private final String name;
    private final List<String> names;
    private final int[] widths;

    Layout(String name, List<String> names, int[] widths, long epochMs, long tickMs) {
        this.name = name;
        this.names = names;
        this.widths = widths;
        this.epochMs = epochMs;
        this.tickMs = tickMs;
        timeBits = widths[names.indexOf("time")];
        timeShift = bitsAfter(names.indexOf("time"));
        lastBits = widths[widths.length - 1];
    }

    static Layout ofModule(int[] widths, long epochMs) {
        String name = Arrays.toString(widths).replaceAll("[^0-9,]", "") + "@" + epochMs;
        return new Layout(name, MODULE_NAMES, widths, epochMs, 1);
    }

    /** Takes what SNOWFLAKE_LAYOUT takes, such as "discord" or "41,10,12@2020-01-01". */
    public static Layout parse(String text) {
        return LayoutParser.parse(text);
    }

    private int bitsAfter(int field) {
        int bits = 0;
        for (int i = field + 1; i < widths.length; i++) {
            bits += widths[i];
        }
        return bits;
    }

    int bits() {
        return bitsAfter(-1);
    }

    static long mask(int bits) {
        return bits == Long.SIZE ? -1 : (1L << bits) - 1;
    }

    /** Half of a millisecond's ids: a larger read would often have to sleep. */
    int maxBatch() {
        return 1 << Math.min(lastBits, 13) >> 1;
    }

    boolean suitsLocal() {
        return names.indexOf("time") == 0 && tickMs == 1 && timeBits + timeShift < Long.SIZE
                && names.get(widths.length - 1).matches("sequence|seq|tail")
                && timeShift > lastBits;
    }

    private List<Long> shape() {
        List<Long> shape = new ArrayList<>(List.of(epochMs, tickMs, (long) timeShift));
        for (long bits : widths) {
            if (bits > 0) {
                shape.add(bits);
            }
        }
        return shape;
    }

    void require(Layout actual) {
        if (!shape().equals(actual.shape())) {
            throw new ConfigException("the source has the layout " + actual + ", not " + this);
        }
    }

    /** Returns the time and fields of an id. In a layout of 64 bits, it may be negative. */
    public Decoded decode(long id) {
        long ticks = id >>> timeShift & mask(timeBits);
        if ((id & ~mask(bits())) != 0
                || Long.compareUnsigned(ticks, (Long.MAX_VALUE - epochMs) / tickMs) > 0) {
            throw new IllegalArgumentException(id + " does not fit the layout " + name);
        }
        Map<String, Long> fields = new LinkedHashMap<>();
        for (int i = 0; i < widths.length; i++) {
            fields.put(names.get(i), id >>> bitsAfter(i) & mask(widths[i]));
        }
        fields.remove("time");
        if (widths.length == 4 && names.subList(1, 3).equals(MODULE_NAMES.subList(1, 3))) {
            fields.putIfAbsent("node", fields.get("dc") << widths[2] | fields.get("worker"));
        }
        return new Decoded(epochMs + ticks * tickMs, Collections.unmodifiableMap(fields));
    }

    /** Returns the ids of a time range, cut to those that the layout has and are not negative. */
    public Bounds bounds(Instant from, Instant to) {
        if (names.indexOf("time") != 0) {
            throw new IllegalArgumentException(
                    "ids of the layout " + name + " do not sort by time");
        }
        if (to.toEpochMilli() < from.toEpochMilli()) {
            throw new IllegalArgumentException("the range ends before it starts");
        }
        long first = Math.max(Math.floorDiv(from.toEpochMilli() - epochMs, tickMs), 0);
        long last = Math.min(Math.floorDiv(to.toEpochMilli() - epochMs, tickMs),
                Long.MAX_VALUE >>> timeShift & mask(timeBits));
        if (last < first) {
            throw new IllegalArgumentException(
                    "no id of the layout " + name + " is from that time");
        }
        return new Bounds(first << timeShift, last << timeShift | mask(timeShift));
    }

    @Override
    public String toString() {
        return name;
    }
}
