// SPDX-License-Identifier: MIT
package snowflake.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** A client of snowflake-httpd. */
final class Service implements Source {
    static final String LOANS = "/internal/loans";

    private static final int MAX_COUNT = 10_000;
    private static final int MAX_TOKEN_FILE = 1 << 20;
    private static final int MAX_MESSAGE = 500;
    private static final Pattern COMMENT = Pattern.compile("(?m)(^|\\s)#.*");
    private static final Pattern TOKEN = Pattern.compile("[!-~]{1,256}");

    private final Replicas replicas;
    private final String tokenFile;

    Service(String setting, String tokenFile, long timeoutNs) {
        replicas = new Replicas(Address.parseAll(setting), timeoutNs);
        this.tokenFile = tokenFile;
    }

    private String readToken() {
        byte[] bytes;
        try (InputStream file = new FileInputStream(tokenFile)) {
            bytes = file.readNBytes(MAX_TOKEN_FILE + 1);
        } catch (IOException e) {
            throw new ConfigException("cannot read the token file: " + e.getMessage());
        }
        if (bytes.length > MAX_TOKEN_FILE) {
            throw new ConfigException(
                    "the token file " + tokenFile + " is too large; the limit is 1 MiB");
        }
        String text = new String(bytes, UTF_8);
        String token = COMMENT.matcher(text.substring(text.startsWith("\ufeff") ? 1 : 0))
                .replaceAll("").strip().lines().findFirst().orElse("").strip();
        if (!TOKEN.matcher(token).matches()) {
            throw new ConfigException(
                    "the token file " + tokenFile + " must have a token alone on a line, in ASCII");
        }
        return token;
    }

    private static RuntimeException failure(String route, Address to, Answer answer, Object json) {
        int status = answer.status;
        String state = Json.string(json, "error", "state");
        String message = Json.string(json, "error", "message").replaceAll("\\p{Cc}", " ");
        String detail = to.url + " answered " + status + (message.isEmpty() ? "" : ": ")
                + message.substring(0, Math.min(message.length(), MAX_MESSAGE));
        if (status == 429) {
            state = "rate_limited";
        } else if (status < 300 || status == 408) {
            state = "";
        } else if (status == 401) {
            return new ConfigException(detail + "; check SNOWFLAKE_TOKEN_FILE");
        } else if (status == 404 && LOANS.equals(route)) {
            return new ConfigException(
                    detail + "; the service does not lend, or that is not its address");
        } else if (status < 500 && status != 409) {
            return new ConfigException(detail + "; is that the address of snowflake-httpd?");
        }
        String seconds = answer.header("retry-after");
        return new UnavailableException(state.matches("[a-z_]{1,32}") ? state : "unreachable",
                detail,
                seconds.matches("\\d{1,9}") ? Duration.ofSeconds(Long.parseLong(seconds)) : null);
    }

    /**
     * Posts what body gives for each attempt, or sends a GET if that is null. For an answer that is
     * not the service's, read throws IllegalArgumentException.
     */
    <T> T ask(String route, Supplier<String> body, Function<Object, T> read) {
        String headers = body == null || tokenFile.isEmpty() ? ""
                : "Authorization: Bearer " + readToken() + "\r\n";
        return replicas.ask(new Replicas.Request<>(route, headers, body, (to, answer) -> {
            Object json = Json.parse(answer.body);
            if (answer.status != 200) {
                throw failure(route, to, answer, json);
            }
            if ("no_device".equals(Json.find(json, "state"))) {
                throw new UnavailableException("no_device", to.url + " has no device", null);
            }
            try {
                return read.apply(json);
            } catch (IllegalArgumentException e) {
                throw to.unreachable("it did not answer as snowflake-httpd does");
            }
        }));
    }

    private static long[] parseIds(Object answer, int count) {
        Object list = Json.find(answer, "ids");
        Json.require(list instanceof List && ((List<?>) list).size() == count);
        long[] ids = new long[count];
        for (int i = 0; i < count; i++) {
            String text = Json.string(((List<?>) list).get(i));
            ids[i] = Long.parseLong(text);
            Json.require(Long.toString(ids[i]).equals(text) && ids[i] > (i == 0 ? -1 : ids[i - 1]));
        }
        return ids;
    }

    @Override
    public void fill(long[] ids) {
        for (int done = 0; done < ids.length;) {
            int count = Math.min(ids.length - done, MAX_COUNT);
            String body = "{\"count\": " + count + ", \"format\": \"string\"}";
            long[] some = ask("/internal/ids", () -> body, answer -> parseIds(answer, count));
            System.arraycopy(some, 0, ids, done, count);
            done += count;
        }
        // Replicas whose clocks differ may have answered.
        Arrays.sort(ids);
    }

    @Override
    public Layout layout() {
        return Layout.parse(ask("/status", null, answer -> {
            String spec = Json.string(answer, "device", "layout");
            Json.require(!spec.isEmpty());
            return spec;
        }));
    }

    @Override
    public int maxBatch() {
        return 1000;
    }

    @Override
    public void close() {
        replicas.close();
    }
}
