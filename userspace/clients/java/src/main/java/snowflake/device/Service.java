// SPDX-License-Identifier: MIT
package snowflake.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A client of snowflake-httpd. The JDK reads no JSON, so patterns pick out the few values. */
final class Service implements Source {
    private static final int MAX_COUNT = 10_000;
    private static final int MAX_ANSWER = 1 << 20;
    private static final Pattern IDS = Pattern.compile("\"ids\"\\s*:\\s*\\[([^]]*)]");
    private static final Pattern ID = Pattern.compile("\\s*\"(\\d{1,19})\"\\s*");

    private final String url;
    private final String tokenFile;
    private final int timeoutMs;

    Service(String url, String tokenFile, Duration timeout) {
        if (!isAddress(url)) {
            // It may hold a password, so it is not shown.
            throw new ConfigException("the service's address must be http[s]://HOST[:PORT][/PATH]; "
                    + "a token goes in the file SNOWFLAKE_TOKEN_FILE");
        }
        this.url = url.replaceAll("/+$", "");
        this.tokenFile = tokenFile;
        timeoutMs = (int) timeout.toMillis();
    }

    private static boolean isAddress(String url) {
        try {
            var parts = URI.create(url).toURL();
            return url.matches("[!-~&&[^@?#]]+") && !parts.getHost().isEmpty()
                    && parts.getPort() < 1 << 16;
        } catch (IllegalArgumentException | IOException e) {
            return false;
        }
    }

    private String readToken() {
        String text;
        try {
            text = new String(Files.readAllBytes(Path.of(tokenFile)), UTF_8);
        } catch (IOException e) {
            throw new ConfigException("cannot read the token file: " + e);
        }
        String token = text.replaceAll("^\ufeff", "").replaceAll("(?m)(^|\\s)#.*", "").strip()
                .split("\\s*[\r\n]")[0];
        if (!token.matches("[!-~]{1,256}")) {
            throw new ConfigException(
                    "the token file " + tokenFile + " must have a token alone on a line, in ASCII");
        }
        return token;
    }

    /** The first string with that key, or "". */
    private static String find(String json, String key) {
        Matcher found = Pattern.compile("\"" + key + "\"\\s*:\\s*\"((?:[^\"\\\\]|\\\\.)*+)\"")
                .matcher(json);
        return found.find() ? found.group(1).replaceAll("\\\\([\"\\\\/])", "$1") : "";
    }

    private RuntimeException failure(int status, String retryAfter, String answer) {
        String message = find(answer, "message");
        String detail = url + " answered " + status + (message.isEmpty() ? "" : ": " + message);
        if (status == HttpURLConnection.HTTP_UNAUTHORIZED) {
            return new ConfigException(detail + "; check SNOWFLAKE_TOKEN_FILE");
        }
        if (status != 429 && status < 500) {
            return new ConfigException(detail + "; is that the address of snowflake-httpd?");
        }
        String state = status == 429 ? "rate_limited" : find(answer, "state");
        boolean hasSeconds = retryAfter != null && retryAfter.matches("\\d{1,9}");
        return new UnavailableException(state.isEmpty() ? "unreachable" : state, detail,
                hasSeconds ? Duration.ofSeconds(Long.parseLong(retryAfter)) : null);
    }

    private String ask(String route, String body) {
        try {
            // It keeps connections open, and repeats a request if an idle one was closed.
            var link = (HttpURLConnection) URI.create(url + route).toURL()
                    .openConnection(Proxy.NO_PROXY);
            link.setConnectTimeout(timeoutMs);
            link.setReadTimeout(timeoutMs);
            link.setInstanceFollowRedirects(false);
            if (body != null) {
                link.setRequestProperty("Content-Type", "application/json");
                if (!tokenFile.isEmpty()) {
                    link.setRequestProperty("Authorization", "Bearer " + readToken());
                }
                link.setDoOutput(true);
                try (OutputStream out = link.getOutputStream()) {
                    out.write(body.getBytes(UTF_8));
                }
            }
            int status = link.getResponseCode();
            if (status < 0) {
                throw garbled();
            }
            try (InputStream in = status < 400 ? link.getInputStream() : link.getErrorStream()) {
                String answer = in == null ? "" : new String(in.readNBytes(MAX_ANSWER), UTF_8);
                if (status != HttpURLConnection.HTTP_OK) {
                    throw failure(status, link.getHeaderField("Retry-After"), answer);
                }
                return answer;
            }
        } catch (IOException e) {
            throw new UnavailableException("unreachable", url + ": " + e, null);
        }
    }

    private UnavailableException garbled() {
        return new UnavailableException("unreachable",
                url + " did not answer as snowflake-httpd does", null);
    }

    @Override
    public void fill(long[] ids) {
        for (int done = 0; done < ids.length;) {
            int count = Math.min(ids.length - done, MAX_COUNT);
            Matcher list = IDS.matcher(
                    ask("/internal/ids", "{\"count\": " + count + ", \"format\": \"string\"}"));
            String[] texts = list.find() ? list.group(1).split(",", -1) : new String[0];
            if (texts.length != count) {
                throw garbled();
            }
            long last = -1;
            for (String text : texts) {
                Matcher digits = ID.matcher(text);
                long id = digits.matches() ? Long.parseUnsignedLong(digits.group(1)) : -1;
                if (id <= last) {
                    throw garbled();
                }
                ids[done++] = id;
                last = id;
            }
        }
    }

    @Override
    public Layout layout() {
        String answer = ask("/status", null);
        if ("no_device".equals(find(answer, "state"))) {
            throw new UnavailableException("no_device", url + " has no device", null);
        }
        if (find(answer, "layout").isEmpty()) {
            throw garbled();
        }
        return Layout.parse(find(answer, "layout"));
    }

    @Override
    public int maxBatch() {
        return 1000;
    }
}
