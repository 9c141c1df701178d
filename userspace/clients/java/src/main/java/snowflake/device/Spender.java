// SPDX-License-Identifier: MIT
package snowflake.device;

import static snowflake.device.Wait.NS_PER_MS;

import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** Makes ids in the process, for loans and local: "Spending rectangles" in docs/contract.md. */
abstract class Spender implements Source {
    static final long LOST = 0;

    private static final int MAX_WAIT_MS = 10;
    private static final long MIN_NAP_NS = 50_000;
    // Demand is reckoned so that nobody waits for more milliseconds than this.
    private static final int PATIENCE_MS = 4;
    private static final int GROWTH = 8;

    private final long timeoutNs;
    private final Span span;

    // Guards the fields below it, the setting of span, and the calls of the abstract methods.
    private final Turns turns = new Turns();
    private final List<Rectangle> held = new ArrayList<>();
    private Layout format;
    // Once the span is sealed, newestMs is the millisecond of its last id.
    private boolean spanning;
    private long newestMs;
    private long chosenWidth;
    // The run of milliseconds in which callers waited: its length, its widest rectangle, and the
    // millisecond that would continue it.
    private int waits;
    private long filled;
    private long waitedFor;

    /** The layout is null if the first rectangle is to tell it. */
    Spender(Layout layout, long timeoutNs, Span span) {
        format = layout;
        this.timeoutNs = timeoutNs;
        this.span = span;
    }

    /** Waits for a rectangle. It may return null, to be asked again. */
    abstract Rectangle obtain(long now, long demand, boolean again, Wait wait);

    /** Returns a rectangle that came in the background, or null. */
    abstract Rectangle arrival();

    /** Returns the time until which chosen needs no other review, or LOST. */
    abstract long review(Rectangle chosen, long now, long demand);

    /** Gives up its turn after each millisecond, so that a large call holds up no other. */
    @Override
    public final void fill(long[] ids) {
        for (int done = 0; done < ids.length;) {
            int from = done;
            int count = span.fill(ids, from);
            done += count > 0 ? count : turns.run(() -> serve(ids, from));
        }
    }

    /** Puts at least one id in the array, and returns how many. */
    private int serve(long[] ids, int from) {
        int count = span.fill(ids, from);
        if (count > 0) {
            return count;
        }
        if (spanning) {
            newestMs = span.seal();
            spanning = false;
        }
        int wanted = ids.length - from;
        Wait wait = new Wait(timeoutNs);
        for (boolean asked = false;;) {
            long now = readClock();
            long demand = (wanted + PATIENCE_MS - 1L) / PATIENCE_MS;
            if (now <= newestMs) {
                now = awaitNewMillisecond(wait);
                demand = Math.max(demand, pressure(now));
            }
            Rectangle chosen = choose(now);
            long until = chosen == null ? LOST : review(chosen, now, demand);
            if (until != LOST) {
                chosenWidth = chosen.width;
                spanning = true;
                long end = Math.min(chosen.end, format.epochMs + (1L << format.timeBits));
                return span.begin(chosen, now, Math.min(until, end), ids, from);
            }
            held.remove(chosen);
            if (!held.isEmpty()) {
                awaitStart(now, wait);
                continue;
            }
            if (asked) {
                wait.check();
            }
            hold(obtain(now, demand, asked, wait));
            asked = true;
        }
    }

    private long readClock() {
        long now = System.currentTimeMillis();
        if (format != null && now - format.epochMs >> format.timeBits != 0) {
            throw UnavailableException.outOfRange();
        }
        if (newestMs - now > MAX_WAIT_MS) {
            throw UnavailableException.clockBehind(newestMs - now);
        }
        return now;
    }

    private long awaitNewMillisecond(Wait wait) {
        while (true) {
            Instant clock = Instant.now();
            if (clock.toEpochMilli() <= newestMs) {
                wait.sleep(Math.max(NS_PER_MS - clock.getNano() % NS_PER_MS, MIN_NAP_NS));
            }
            long now = readClock();
            if (now > newestMs) {
                return now;
            }
            wait.check();
        }
    }

    /** Counts a wait, and returns the demand that follows from how long callers have waited. */
    private long pressure(long now) {
        if (waitedFor != newestMs) {
            waits = 0;
            filled = 0;
        }
        waits = Math.min(waits + 1, PATIENCE_MS);
        filled = Math.max(filled, chosenWidth);
        waitedFor = now;
        return waits < PATIENCE_MS ? 0 : GROWTH * filled;
    }

    private void hold(Rectangle rectangle) {
        if (rectangle != null) {
            held.add(rectangle);
            format = rectangle.layout;
        }
    }

    private Rectangle choose(long now) {
        hold(arrival());
        held.removeIf(each -> each.end <= now);
        Rectangle chosen = null;
        for (Rectangle each : held) {
            if (each.start <= now && (chosen == null || each.width > chosen.width)) {
                chosen = each;
            }
        }
        return chosen;
    }

    private void awaitStart(long now, Wait wait) {
        long ms = Long.MAX_VALUE;
        for (Rectangle each : held) {
            ms = Math.min(ms, each.start - now);
        }
        if (ms > wait.leftNs() / NS_PER_MS) {
            throw UnavailableException.clockBehind(ms);
        }
        wait.sleep(ms * NS_PER_MS);
    }
}
