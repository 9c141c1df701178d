// SPDX-License-Identifier: MIT
package snowflake.device;

import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;

/**
 * Unique, time-ordered 64-bit ids from the source that SNOWFLAKE_DEVICE names: /dev/snowflake,
 * "local", or the address of snowflake-httpd. Share one among threads.
 */
public final class Snowflake implements LongSupplier, AutoCloseable {
    private final String device;
    private final String tokenFile;
    private final Layout wanted;
    private final Duration timeout;
    private final long maxAgeNs;

    private final AtomicReference<Source> source = new AtomicReference<>();
    private volatile Layout layout;
    private volatile Batch batch;
    private volatile UnavailableException refusal;
    private volatile boolean closed;

    // The lock is held while a batch is read, and failure is the newest refusal of such a read.
    private final ReentrantLock refill = new ReentrantLock();
    private volatile UnavailableException failure;

    /** Ids that were read ahead. The number is how many of them are taken. */
    private static final class Batch extends AtomicInteger {
        private static final long serialVersionUID = 1;

        private final long[] ids;
        private final long expires;

        Batch(long[] ids, long expires, int taken) {
            super(taken);
            this.ids = ids;
            this.expires = expires;
        }
    }

    /** The settings of a Snowflake. */
    public static final class Builder {
        private String device = System.getenv("SNOWFLAKE_DEVICE");
        private String layout = System.getenv("SNOWFLAKE_LAYOUT");
        private String tokenFile = System.getenv("SNOWFLAKE_TOKEN_FILE");
        private Duration maxAge = Duration.ZERO;
        private Duration timeout = Duration.ofSeconds(5);

        private Builder() {
        }

        /** Stands in for SNOWFLAKE_DEVICE. */
        public Builder device(String name) {
            device = name;
            return this;
        }

        /** Stands in for SNOWFLAKE_LAYOUT. */
        public Builder layout(String spec) {
            layout = spec;
            return this;
        }

        /** Stands in for SNOWFLAKE_TOKEN_FILE. */
        public Builder tokenFile(String path) {
            tokenFile = path;
            return this;
        }

        /** Reads ahead, so that an id's timestamp may be that old. */
        public Builder maxAge(Duration age) {
            if (age.isNegative() || age.compareTo(Duration.ofMinutes(1)) > 0) {
                throw new ConfigException("maxAge must be from 0 to 60000 ms");
            }
            maxAge = age;
            return this;
        }

        /** Bounds each wait for the HTTP service, or for a slot of local. The default is 5 s. */
        public Builder timeout(Duration limit) {
            if (limit.compareTo(Duration.ofHours(1)) > 0 || limit.toMillis() < 1) {
                throw new ConfigException("timeout must be from 1 to 3600000 ms");
            }
            timeout = limit;
            return this;
        }

        /** Checks the settings. The source itself is opened by the first call that needs it. */
        public Snowflake open() {
            return new Snowflake(this);
        }
    }

    /** Ends a refusal that a test asked for. */
    public interface Refusal extends AutoCloseable {
        @Override
        void close();
    }

    private Snowflake(Builder settings) {
        device = Objects.toString(settings.device, "");
        tokenFile = Objects.toString(settings.tokenFile, "");
        wanted = Objects.toString(settings.layout, "").isEmpty() ? null
                : Layout.parse(settings.layout);
        layout = wanted;
        timeout = settings.timeout;
        maxAgeNs = settings.maxAge.toNanos();
    }

    /** Returns a Snowflake with the settings of the environment. */
    public static Snowflake open() {
        return builder().open();
    }

    /** Starts from the settings of the environment. */
    public static Builder builder() {
        return new Builder();
    }

    private boolean isRemote() {
        return device.matches("(?is)https?://.*");
    }

    private Source newSource() {
        if ("local".equals(device)) {
            return new Local(wanted == null ? Layout.TWITTER : wanted, timeout);
        }
        if (device.startsWith("shm:")) {
            throw new ConfigException("only libsnowflake reads shm: files; run snowflake-httpd on "
                    + "this one, and set SNOWFLAKE_DEVICE to its address");
        }
        if (isRemote()) {
            return new Service(device, tokenFile, timeout);
        }
        return Device.open(device.isEmpty() ? Device.DEFAULT_PATH : device);
    }

    /** Takes no lock, so that no thread waits out another's time-out. */
    private Source source() {
        while (!closed) {
            if (source.get() != null) {
                return source.get();
            }
            Source opened = newSource();
            Layout actual = wanted == null ? null : opened.layout();
            if (actual != null && !actual.matches(wanted)) {
                opened.close();
                throw new ConfigException(
                        "the source has the layout " + actual + ", not " + wanted);
            }
            if (!source.compareAndSet(null, opened) || closed) {
                opened.close();
            }
        }
        throw new IllegalStateException("this Snowflake is closed");
    }

    /** Returns one id, or throws {@link UnavailableException}. */
    public long next() {
        Batch ahead = batch;
        if (ahead != null && System.nanoTime() - ahead.expires < 0) {
            long[] ids = ahead.ids;
            int index = ahead.getAndIncrement();
            if (index >= 0 && index < ids.length) {
                return ids[index];
            }
        }
        return take(1)[0];
    }

    @Override
    public long getAsLong() {
        return next();
    }

    /** Returns ids in increasing order, or throws {@link UnavailableException}. */
    public long[] take(int count) {
        if (count < 0) {
            throw new IllegalArgumentException("count cannot be negative");
        }
        UnavailableException asked = refusal;
        if (asked != null) {
            throw asked.copy();
        }
        Source from = source();
        if (maxAgeNs == 0) {
            long[] ids = new long[count];
            from.fill(ids);
            return ids;
        }
        UnavailableException earlier = failure;
        refill.lock();
        try {
            // Otherwise each thread in the queue would wait for a time-out of its own.
            if (failure != earlier) {
                throw failure.copy();
            }
            return takeAhead(from, count);
        } finally {
            refill.unlock();
        }
    }

    private long[] takeAhead(Source from, int count) {
        Batch old = batch;
        long now = System.nanoTime();
        // A batch that ran out doubles; one that grew too old shrinks to what was used.
        long size = old == null ? 0 : old.get();
        if (old != null && now - old.expires < 0) {
            int first = count <= old.ids.length ? old.getAndAdd(count) : 0;
            if (first >= 0 && count <= old.ids.length - first) {
                return Arrays.copyOfRange(old.ids, first, first + count);
            }
            size = 2L * old.ids.length;
        }
        long[] ids = new long[(int) Math.max(Math.min(size, from.maxBatch()), count)];
        batch = null;
        try {
            from.fill(ids);
        } catch (UnavailableException e) {
            failure = e;
            throw e;
        }
        batch = new Batch(ids, now + maxAgeNs, count);
        return Arrays.copyOf(ids, count);
    }

    /**
     * Returns the layout by which to decode: that of the builder or SNOWFLAKE_LAYOUT, else the
     * source's, else Twitter's. Only an HTTP service can make it fail.
     */
    public Layout layout() {
        try {
            if (layout == null) {
                layout = source().layout();
            }
            return layout;
        } catch (UnavailableException | ConfigException e) {
            // A service that is down still has a layout, which we must not guess.
            if (isRemote()) {
                throw e;
            }
            return Layout.TWITTER;
        }
    }

    /** Returns the time and fields of an id. */
    public Decoded decode(long id) {
        return layout().decode(id);
    }

    /** Returns the lowest id of one time and the highest of another. */
    public Bounds bounds(Instant from, Instant to) {
        return layout().bounds(from, to);
    }

    /**
     * For an application's tests. Until the result is closed, every call for an id throws an
     * {@link UnavailableException} with this state and time to wait, which may be null.
     */
    public Refusal refuse(String state, Duration retryAfter) {
        UnavailableException outer = refusal;
        refusal = new UnavailableException(state, "refused for a test", retryAfter);
        dropBatch();
        return () -> refusal = outer;
    }

    private void dropBatch() {
        refill.lock();
        batch = null;
        refill.unlock();
    }

    /** Lets go of the source, and of ids read ahead. It may overlap other calls. */
    @Override
    public void close() {
        closed = true;
        dropBatch();
        if (source.get() != null) {
            source.get().close();
        }
    }
}
