// SPDX-License-Identifier: MIT
package snowflake.device;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;

/** SNOWFLAKE_DEVICE=loan+http://. "Loans" in docs/contract.md gives the policy. */
final class Loans extends Spender {
    private static final int STANDING_WIDTH = 4;
    private static final int STANDING_MS = 60_000;
    private static final int MAX_WIDTH = 2048;
    private static final int BURST_MS = 300;
    private static final int PAUSE_MS = 1000;
    private static final long RETRY_NS = 10 * Wait.NS_PER_MS;

    private final Service service;
    // The setting's, or else the first loan's.
    private final AtomicReference<Layout> layout;

    // The spender's turns guard these.
    private CompletableFuture<Errand> background;
    private long standingEnd;
    private long standingDue;
    private long burstAfter;

    /** A request for a loan, and then its outcome. */
    private final class Errand {
        private final long width;
        private final long lengthMs;
        private final long startMs;
        private Rectangle loan;
        private RuntimeException error;
        private long endedMs;

        Errand(long width, long lengthMs, long startMs) {
            this.width = Math.min(width, MAX_WIDTH);
            this.lengthMs = lengthMs;
            this.startMs = startMs;
        }

        private String body() {
            long now = System.currentTimeMillis();
            // After a step back of the clock, the last loan may end too late to be continued.
            boolean continues = now < startMs && startMs < now + lengthMs;
            return "{\"now_ms\": " + now + ", \"width\": " + width + ", \"length_ms\": " + lengthMs
                    + (continues ? ", \"start_ms\": " + startMs : "") + "}";
        }

        Errand run() {
            try {
                Rectangle lent = service.ask(Service.LOANS, this::body, Loans::parse);
                layout.compareAndSet(null, lent.layout);
                layout.get().require(lent.layout);
                loan = lent;
            } catch (UnavailableException | ConfigException e) {
                error = e;
            }
            endedMs = System.currentTimeMillis();
            return this;
        }

        /** Works out when to ask next. */
        Rectangle settle() {
            if (lengthMs == STANDING_MS) {
                standingEnd = loan == null ? standingEnd : loan.end;
                standingDue = endedMs + Math.max((standingEnd - endedMs) / 2, PAUSE_MS);
            } else if (loan == null) {
                burstAfter = endedMs + PAUSE_MS;
            } else if (loan.width < width) {
                burstAfter = loan.end;
            }
            return loan;
        }
    }

    Loans(Service service, Layout wanted, long timeoutNs, Span span) {
        super(wanted, timeoutNs, span);
        this.service = service;
        layout = new AtomicReference<>(wanted);
    }

    private static long number(Object answer, String key) {
        Object value = Json.find(answer, key);
        Json.require(value instanceof Long && (Long) value >> 53 == 0);
        return (Long) value;
    }

    private static Rectangle parse(Object answer) {
        long timeBits = number(answer, "time_bits");
        long dcBits = number(answer, "dc_bits");
        long workerBits = number(answer, "worker_bits");
        long seqBits = number(answer, "seq_bits");
        long dc = number(answer, "dc");
        long worker = number(answer, "worker");
        long first = number(answer, "first_seq");
        long width = number(answer, "width");
        long start = number(answer, "not_before_ms");
        long end = number(answer, "not_after_ms");
        Json.require(timeBits > 0 && timeBits + dcBits + workerBits + seqBits < Long.SIZE
                && start < end && dc >> dcBits == 0 && worker >> workerBits == 0 && width > 0
                && first + width <= 1L << seqBits);
        int[] widths = {(int) timeBits, (int) dcBits, (int) workerBits, (int) seqBits};
        return new Rectangle(Layout.ofModule(widths, number(answer, "epoch_ms")), start, end,
                (dc << workerBits | worker) << seqBits | first, width);
    }

    private Errand standing() {
        return new Errand(STANDING_WIDTH, STANDING_MS, standingEnd);
    }

    private Errand burst(long demand) {
        return new Errand(demand, BURST_MS, 0);
    }

    @Override
    Rectangle obtain(long now, long demand, boolean again, Wait wait) {
        // With nothing in hand, any of these that is still to come was set before a clock step.
        standingEnd = 0;
        standingDue = 0;
        burstAfter = 0;
        if (again) {
            // The last loan ended before it came. Do not flood a service whose loans all do.
            wait.sleep(RETRY_NS);
        }
        Errand errand = demand > STANDING_WIDTH && !again ? burst(demand) : standing();
        if (errand.run().settle() == null) {
            throw errand.error;
        }
        return errand.loan;
    }

    @Override
    Rectangle arrival() {
        CompletableFuture<Errand> request = background;
        if (request == null || !request.isDone()) {
            return null;
        }
        background = null;
        return request.join().settle();
    }

    @Override
    long review(Rectangle chosen, long now, long demand) {
        if (background == null && now >= standingDue) {
            start(standing());
        } else if (background == null && demand > 2 * chosen.width && chosen.width < MAX_WIDTH
                && now >= burstAfter) {
            start(burst(demand));
        }
        return background == null ? standingDue : now + 1;
    }

    private void start(Errand errand) {
        background = CompletableFuture.supplyAsync(errand::run, Replicas.THREADS);
    }

    @Override
    public Layout layout() {
        return layout.get() == null ? service.layout() : layout.get();
    }

    @Override
    public void close() {
        service.close();
    }
}
