// SPDX-License-Identifier: MIT
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntToLongFunction;

import snowflake.device.Snowflake;

/** Java's side of ../bench/programs.py. */
final class Bench {
    private static final Bench PEER = new Bench();
    private static final Snowflake IDS = Snowflake.open();
    private static final SecureRandom RANDOM = new SecureRandom();
    private static long sink;

    private long lastMs;
    private long sequence;

    private Bench() {
    }

    /** Stands in for the usual packages, of which Debian has none. It never waits. */
    private synchronized long next() {
        long ms = System.currentTimeMillis();
        if (ms < lastMs) {
            throw new IllegalStateException("the clock moved back");
        }
        sequence = ms == lastMs ? sequence + 1 : 0;
        lastMs = ms;
        return ms - 1288834974657L << 22 | 36 << 12 | sequence;
    }

    /** A stand-in too: the time, and random bits from where UUID.randomUUID() has its own. */
    private static UUID version7() {
        byte[] bytes = new byte[10];
        RANDOM.nextBytes(bytes);
        ByteBuffer random = ByteBuffer.wrap(bytes);
        return new UUID(System.currentTimeMillis() << 16 | 0x7000 | random.getShort() & 0xfff,
                Long.MIN_VALUE | random.getLong() >>> 2);
    }

    // A loop for each, so that the compiler sees one callee, as it would in an application.
    private static long peer(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += PEER.next();
        }
        return sum;
    }

    private static long uuid7(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += version7().hashCode();
        }
        return sum;
    }

    private static long ours(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += IDS.next();
        }
        return sum;
    }

    private static long timed(IntToLongFunction loop, int count) {
        long start = System.nanoTime();
        sink += loop.applyAsLong(count);
        return System.nanoTime() - start;
    }

    private static long sample(IntToLongFunction loop, int count, int pauseMs) {
        if (pauseMs > 0) {
            LockSupport.parkNanos(pauseMs * 1_000_000L);
            timed(loop, 0);
        }
        return timed(loop, count) - timed(loop, 0);
    }

    public static void main(String[] args) throws IOException {
        Map<String, IntToLongFunction> loops =
                Map.of("peer", Bench::peer, "uuid7", Bench::uuid7, "ours", Bench::ours);
        var lines = new BufferedReader(new InputStreamReader(System.in));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            String[] words = line.split(" ");
            int[] numbers = Arrays.stream(words).skip(1).mapToInt(Integer::parseInt).toArray();
            var times = new StringBuilder();
            for (int i = 0; i < numbers[0]; i++) {
                times.append(sample(loops.get(words[0]), numbers[1], numbers[2])).append(' ');
            }
            System.out.println(times);
        }
    }
}
