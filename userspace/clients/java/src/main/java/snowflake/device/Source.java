// SPDX-License-Identifier: MIT
package snowflake.device;

/** Where ids come from. Several threads may call one at once. */
interface Source {
    void fill(long[] ids);

    Layout layout();

    /** The most ids to read ahead. */
    default int maxBatch() {
        return layout().maxBatch();
    }

    default void close() {
    }
}
