// SPDX-License-Identifier: MIT
package snowflake.device;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One HTTP/1 answer of at most 1 MiB, read to its end. */
final class Answer {
    private static final int MAX_BYTES = 1 << 20;
    private static final Pattern STATUS = Pattern.compile("HTTP/1\\.([01]) (\\d{3})(?: .*)?");
    private static final Pattern LENGTH = Pattern.compile("(\\d{1,9})");
    private static final Pattern CHUNK = Pattern.compile("0*(\\p{XDigit}{1,7})\\s*(?:;.*)?");

    final int status;
    final String body;
    /** Whether its connection can carry another request. */
    final boolean leavesLinkOpen;

    private final InputStream in;
    private final Map<String, String> headers = new HashMap<>();
    private int room = MAX_BYTES;

    Answer(InputStream in) throws IOException {
        this.in = in;
        Matcher first = match(STATUS, line());
        status = Integer.parseInt(first.group(2));
        readHeaders();
        boolean open = "1".equals(first.group(1)) && !header("connection").contains("close");
        var bytes = new ByteArrayOutputStream();
        if (status < 200 || status == 204 || status == 304) {
            open = false;
        } else if (header("transfer-encoding").endsWith("chunked")) {
            for (int size = chunkSize(); size > 0; size = chunkSize()) {
                bytes.write(read(size));
                require(line().isEmpty(), "the answer is not HTTP");
            }
            readHeaders();
        } else if (headers.containsKey("content-length")) {
            bytes.write(read(Integer.parseInt(match(LENGTH, header("content-length")).group(1))));
        } else {
            bytes.write(in.readNBytes(room + 1));
            spend(bytes.size());
            open = false;
        }
        body = bytes.toString(UTF_8);
        leavesLinkOpen = open && in.available() == 0;
    }

    /** Takes a name and gives its value, both in lower case. One that is missing is "". */
    String header(String name) {
        return headers.getOrDefault(name, "");
    }

    private static void require(boolean condition, String otherwise) throws IOException {
        if (!condition) {
            throw new ProtocolException(otherwise);
        }
    }

    private static Matcher match(Pattern pattern, String text) throws IOException {
        Matcher found = pattern.matcher(text);
        require(found.matches(), "the answer is not HTTP");
        return found;
    }

    private void spend(int count) throws IOException {
        room -= count;
        require(room >= 0, "the answer is too large");
    }

    private byte[] read(int count) throws IOException {
        spend(count);
        byte[] bytes = in.readNBytes(count);
        require(bytes.length == count, "the connection was closed");
        return bytes;
    }

    private String line() throws IOException {
        StringBuilder line = new StringBuilder();
        while (true) {
            spend(1);
            int next = in.read();
            require(next >= 0, "the connection was closed");
            if (next == '\n') {
                return line.toString().stripTrailing();
            }
            line.append((char) next);
        }
    }

    private void readHeaders() throws IOException {
        for (String line = line(); !line.isEmpty(); line = line()) {
            String[] halves = line.toLowerCase(Locale.ROOT).split(":", 2);
            require(halves.length == 2, "the answer is not HTTP");
            headers.put(halves[0], halves[1].strip());
        }
    }

    private int chunkSize() throws IOException {
        return Integer.parseInt(match(CHUNK, line()).group(1), 16);
    }
}
