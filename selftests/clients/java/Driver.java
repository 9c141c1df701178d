// SPDX-License-Identifier: MIT
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.LongStream;

import snowflake.device.Bounds;
import snowflake.device.ConfigException;
import snowflake.device.Decoded;
import snowflake.device.Snowflake;
import snowflake.device.UnavailableException;

/** Java's side of ../drivers.py. Every call is made with an interrupt pending. */
final class Driver {
    private static Snowflake ids;
    private static Snowflake.Refusal refusal;
    private static Snowflake.Fake fake = () -> { };

    private Driver() {
    }

    private static String words(long... values) {
        StringBuilder text = new StringBuilder();
        for (long value : values) {
            text.append(value).append(' ');
        }
        return text.toString();
    }

    private static String repeat(String count) {
        return words(LongStream.generate(ids).limit(Long.parseLong(count)).toArray());
    }

    private static void open(String[] args) {
        Snowflake.Builder builder = Snowflake.builder();
        for (String arg : args) {
            String value = arg.substring(arg.indexOf('=') + 1);
            if (arg.startsWith("device=")) {
                builder.device(value);
            } else if (arg.startsWith("layout=")) {
                builder.layout(value);
            } else if (arg.startsWith("token_file=")) {
                builder.tokenFile(value);
            } else if (arg.startsWith("max_age_ms=")) {
                builder.maxAge(Duration.ofMillis(Long.parseLong(value)));
            } else {
                builder.timeout(Duration.ofMillis(Long.parseLong(value)));
            }
        }
        ids = builder.open();
    }

    private static String threads(int count, String each) {
        List<CompletableFuture<String>> jobs = new ArrayList<>();
        while (jobs.size() < count) {
            jobs.add(CompletableFuture.supplyAsync(() -> repeat(each), r -> new Thread(r).start()));
        }
        StringBuilder text = new StringBuilder();
        try {
            CompletableFuture.allOf(jobs.toArray(new CompletableFuture<?>[0])).join();
        } catch (CompletionException e) {
            throw (RuntimeException) e.getCause();
        }
        jobs.forEach(job -> text.append(job.join()).append('\t'));
        return text.toString().strip();
    }

    private static String run(String command, String[] args) {
        if (ids == null && !"open".equals(command)) {
            ids = Snowflake.open();
        }
        switch (command) {
            case "open":
                open(args);
                return "";
            case "close":
                ids.close();
                return "";
            case "next":
                return repeat(args[0]);
            case "take":
                return words(ids.take(Integer.parseInt(args[0])));
            case "threads":
                return threads(Integer.parseInt(args[0]), args[1]);
            case "decode":
                Decoded decoded = ids.decode(Long.parseLong(args[0]));
                return decoded.unixMs() + decoded.fields().toString().replaceAll("[{,}]", " ");
            case "bounds":
                Bounds bounds = ids.bounds(Instant.ofEpochMilli(Long.parseLong(args[0])),
                        Instant.ofEpochMilli(Long.parseLong(args[1])));
                return words(bounds.low(), bounds.high());
            case "refuse":
                refusal = ids.refuse(args[0], Duration.ofMillis(Long.parseLong(args[1])));
                return "";
            case "fake":
                fake.close();
                fake = ids.fake(
                        Clock.fixed(Instant.ofEpochMilli(Long.parseLong(args[0])), ZoneOffset.UTC));
                return "";
            case "unfake":
                fake.close();
                fake = () -> { };
                return "";
            default:
                refusal.close();
                return "";
        }
    }

    private static String reply(String[] args) {
        try {
            return "ok\t" + run(args[0], Arrays.copyOfRange(args, 1, args.length));
        } catch (UnavailableException e) {
            return "unavailable\t" + e.state() + "\t"
                    + e.retryAfter().orElse(Duration.ZERO).toMillis() + "\t" + e.getMessage();
        } catch (ConfigException | IllegalStateException e) {
            return "config\t" + e.getMessage();
        } catch (IllegalArgumentException e) {
            return "invalid\t" + e.getMessage();
        }
    }

    public static void main(String[] args) throws IOException {
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            Thread.currentThread().interrupt();
            String reply = reply(line.split("\t"));
            if (!Thread.interrupted()) {
                throw new AssertionError("the interrupt was swallowed");
            }
            System.out.println(reply.replace('\n', ' '));
        }
    }
}
