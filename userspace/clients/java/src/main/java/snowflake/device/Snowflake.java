// SPDX-License-Identifier: MIT
package snowflake.device;

import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;

/**
 * Unique, time-ordered 64-bit ids from the source that SNOWFLAKE_DEVICE names: /dev/snowflake,
 * "local", or the addresses of snowflake-httpd, with or without loans. Share one among threads.
 */
public final class Snowflake implements LongSupplier, AutoCloseable {
    private static final long MAX_AGE_MS = 60_000;
    private static final long MAX_TIMEOUT_MS = 3_600_000;

    // next() serves from the run or, while spending is set, from the span. It takes no lock.
    private final Span span = new Span();
    private volatile boolean spending;
    private volatile Run run;

    private final String device;
    private final String tokenFile;
    private final Layout wanted;
    private final long timeoutNs;
    // Null unless it reads ahead.
    private final Ahead ahead;

    private final AtomicReference<Source> source = new AtomicReference<>();
    private volatile Layout layout;
    private volatile UnavailableException refusal;
    private volatile Clock fakeClock;
    private volatile boolean closed;

    /** The settings of a Snowflake. */
    public static final class Builder {
        private String device = System.getenv("SNOWFLAKE_DEVICE");
        private String layout = System.getenv("SNOWFLAKE_LAYOUT");
        private String tokenFile = System.getenv("SNOWFLAKE_TOKEN_FILE");
        private Duration maxAge;
        private Duration timeout;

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

        /** Stands in for SNOWFLAKE_MAX_AGE_MS: reads ahead, so that an id may be that old. */
        public Builder maxAge(Duration age) {
            if (age.isNegative() || age.compareTo(Duration.ofMillis(MAX_AGE_MS)) > 0) {
                throw new ConfigException("maxAge must be from 0 to 60000 ms");
            }
            maxAge = age;
            return this;
        }

        /**
         * Stands in for SNOWFLAKE_TIMEOUT_MS: bounds each request to the HTTP service, and each
         * wait for a slot of local or for the clock. The default is 5 s.
         */
        public Builder timeout(Duration limit) {
            if (limit.compareTo(Duration.ofMillis(MAX_TIMEOUT_MS)) > 0 || limit.toMillis() < 1) {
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

    /** Ends a fake that a test asked for. */
    public interface Fake extends AutoCloseable {
        @Override
        void close();
    }

    private Snowflake(Builder settings) {
        device = Objects.toString(settings.device, "");
        tokenFile = Objects.toString(settings.tokenFile, "");
        wanted = Objects.toString(settings.layout, "").isEmpty() ? null
                : Layout.parse(settings.layout);
        layout = wanted;
        timeoutNs = nanos(settings.timeout, "SNOWFLAKE_TIMEOUT_MS", 1, MAX_TIMEOUT_MS, 5000);
        long ageNs = nanos(settings.maxAge, "SNOWFLAKE_MAX_AGE_MS", 0, MAX_AGE_MS, 0);
        ahead = ageNs == 0 || Address.borrows(device) ? null : new Ahead(ageNs);
    }

    private static long nanos(Duration option, String variable, long low, long high, long unset) {
        if (option != null) {
            return option.toNanos();
        }
        String text = Objects.toString(System.getenv(variable), "").strip();
        long ms = text.isEmpty() ? unset : text.matches("\\d{1,18}") ? Long.parseLong(text) : -1;
        if (ms < low || ms > high) {
            throw new ConfigException(variable + " must be from " + low + " to " + high
                    + ", a number of milliseconds");
        }
        return ms * Wait.NS_PER_MS;
    }

    /** Returns a Snowflake with the settings of the environment. */
    public static Snowflake open() {
        return builder().open();
    }

    /** Starts from the settings of the environment. */
    public static Builder builder() {
        return new Builder();
    }

    /** The layout of ids that have no source to take one from. */
    private Layout ownLayout() {
        return wanted == null ? Layout.TWITTER : wanted;
    }

    private Source newSource() {
        if ("local".equals(device)) {
            return new Local(ownLayout(), timeoutNs, span);
        }
        if (device.startsWith("shm:")) {
            throw new ConfigException("only libsnowflake reads shm: files; run snowflake-httpd on "
                    + "this one, and set SNOWFLAKE_DEVICE to its address");
        }
        if (Address.isRemote(device)) {
            Service service = new Service(device, tokenFile, timeoutNs);
            return Address.borrows(device) ? new Loans(service, wanted, timeoutNs, span) : service;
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
            try {
                if (wanted != null) {
                    wanted.require(opened.layout());
                }
            } catch (UnavailableException | ConfigException e) {
                opened.close();
                throw e;
            }
            if (!source.compareAndSet(null, opened) || closed) {
                opened.close();
            }
        }
        throw new IllegalStateException("this Snowflake is closed");
    }

    /** Returns one id, or throws {@link UnavailableException}. */
    public long next() {
        Run ready = run;
        if (ready != null && System.nanoTime() - ready.expires < 0) {
            long left = ready.getAndDecrement();
            if (left > 0) {
                return ready.end - left;
            }
        }
        long id = spending ? span.next() : Span.NONE;
        return id == Span.NONE ? take(1)[0] : id;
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
        long[] ids = new long[count];
        Clock clock = fakeClock;
        if (clock != null) {
            Fakes.fill(ids, ownLayout(), clock.millis());
            return ids;
        }
        Source from = source();
        if (ahead != null) {
            run = ahead.fill(from, ids);
        } else {
            from.fill(ids);
            if (from instanceof Spender) {
                spending = true;
            }
        }
        // One of these may have begun during the call.
        if (refusal != null || fakeClock != null || closed) {
            slowDown();
        }
        return ids;
    }

    /** Sends the next call of next() through take(). */
    private void slowDown() {
        spending = false;
        run = null;
    }

    /**
     * Returns the layout by which to decode: that of the builder or SNOWFLAKE_LAYOUT, else the
     * source's, else Twitter's. Only an HTTP service can make it fail.
     */
    public Layout layout() {
        if (fakeClock != null) {
            return ownLayout();
        }
        try {
            if (layout == null) {
                layout = source().layout();
            }
            return layout;
        } catch (UnavailableException | ConfigException e) {
            // A service that is down still has a layout, which we must not guess.
            if (Address.isRemote(device)) {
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
        slowDown();
        return () -> refusal = outer;
    }

    /**
     * For an application's tests. Until the result is closed, this Snowflake needs no source, and
     * makes ids itself at the time of the clock. They never wait, refuse or repeat; keep them out
     * of real data.
     */
    public Fake fake(Clock clock) {
        Clock outer = fakeClock;
        fakeClock = Objects.requireNonNull(clock);
        slowDown();
        return () -> fakeClock = outer;
    }

    /** As {@link #fake(Clock)}, with the system's clock. */
    public Fake fake() {
        return fake(Clock.systemUTC());
    }

    /** Lets go of the source, and of ids read ahead. It may overlap other calls. */
    @Override
    public void close() {
        closed = true;
        slowDown();
        if (source.get() != null) {
            source.get().close();
        }
    }
}
