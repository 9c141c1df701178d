// SPDX-License-Identifier: MIT
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntToLongFunction;

import snowflake.device.Snowflake;

/** Java's side of ../bench.py. */
final class Bench {
    private static final Bench PEER = new Bench();
    private static final Snowflake PLAIN = Snowflake.open();
    private static final Snowflake AHEAD =
            Snowflake.builder().maxAge(Duration.ofMillis(100)).open();
    private static final int CALLS_IN_A_LOOP = 100;
    private static long sink;

    private long lastMs;
    private long sequence;

    private Bench() {
    }

    /** An in-process generator of the usual kind, except that it never waits. */
    private synchronized long next() {
        long ms = System.currentTimeMillis();
        if (ms < lastMs) {
            throw new IllegalStateException("the clock moved back");
        }
        sequence = ms == lastMs ? sequence + 1 : 0;
        lastMs = ms;
        return ms - 1288834974657L << 22 | 36 << 12 | sequence;
    }

    // A loop for each, so that the compiler sees one callee, as it would in an application.
    private static long baseline(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += PEER.next();
        }
        return sum;
    }

    private static long plain(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += PLAIN.next();
        }
        return sum;
    }

    private static long ahead(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += AHEAD.next();
        }
        return sum;
    }

    private static long timed(IntToLongFunction loop, int count) {
        long start = System.nanoTime();
        sink += loop.applyAsLong(count);
        return System.nanoTime() - start;
    }

    public static void main(String[] args) throws IOException {
        Map<String, IntToLongFunction> loops =
                Map.of("baseline", Bench::baseline, "plain", Bench::plain, "ahead", Bench::ahead);
        var lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            String[] words = line.split(" ");
            IntToLongFunction loop = loops.get(words[1]);
            int count = Integer.parseInt(words[2]);
            long total = 0;
            for (int left = count; "tight".equals(words[0]) && left > 0; left -= CALLS_IN_A_LOOP) {
                sink += loop.applyAsLong(CALLS_IN_A_LOOP);
            }
            for (int left = count; "paced".equals(words[0]) && left > 0; left--) {
                LockSupport.parkNanos(1_000_000);
                total += timed(loop, 1) - timed(loop, 0);
            }
            System.out.println(total);
        }
    }
}
