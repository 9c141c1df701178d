// SPDX-License-Identifier: MIT
package snowflake.device;

/** The right to width ids in each millisecond from start, up to but not including end. */
final class Rectangle {
    final Layout layout;
    final long start;
    final long end;
    /** The slot and the first sequence number, as the low bits of an id. */
    final long first;
    final long width;

    Rectangle(Layout layout, long start, long end, long first, long width) {
        this.layout = layout;
        this.start = start;
        this.end = end;
        this.first = first;
        this.width = width;
    }
}
