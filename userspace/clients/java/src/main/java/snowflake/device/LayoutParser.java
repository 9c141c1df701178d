// SPDX-License-Identifier: MIT
package snowflake.device;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a layout. docs/decoding.md has the grammar. */
final class LayoutParser {
    private static final Map<String, String> BUILT_IN = new TreeMap<>(Map.of(
            "twitter", "41,5,5,12@1288834974657",
            "discord", "time:42,worker:5,process:5,sequence:12@1420070400000",
            "instagram", "time:41,shard:13,sequence:10@1314220021721",
            "mastodon", "time:48,tail:16@0",
            "sonyflake", "time:39x10ms,sequence:8,machine:16@1409529600000",
            "sonyflake2", "time:39x10ms,sequence:8,machine:16@1735689600000",
            "tsid", "42,10,12@1577836800000",
            "seata", "worker:10,time:41,sequence:12@1588435200000"));
    private static final Map<Integer, List<String>> USUAL_NAMES = Map.of(
            2, List.of("time", "sequence"),
            3, List.of("time", "node", "sequence"),
            4, Layout.MODULE_NAMES);
    private static final String TAKEN = "id|unix_ms|age_ms|layout|sign|unused|count|error|kind";
    private static final String PASTED = "[\\s\u00a0\u2009\u200b\u200e\u200f\u202a\u202c\u202f"
            + "\u2060\u3000\ufeff\"'`\u2018\u2019\u201c\u201d,;]+";
    private static final String DATE_AS_NUMBER =
            "(19[7-9]\\d|2[01]\\d\\d)(0[1-9]|1[0-2])(0[1-9]|[12]\\d|3[01])\\d{4}";
    private static final Pattern SIGN =
            Pattern.compile("^(?:0*1|(?:sign|unused) *: *(\\d{1,9})) *[,/]");
    private static final Pattern FIELD =
            Pattern.compile(" *(?:([a-z][a-z0-9_]{0,14}) *: *)?(\\d{1,9})(?:x(\\d{1,9})(m?s))? *");
    private static final Pattern SECONDS = Pattern.compile("@(\\d{1,10})(?:[.,](\\d+))?");
    private static final Pattern DATE = Pattern.compile("(\\d{4}-\\d\\d-\\d\\d)"
            + "(?:[t ]([01]\\d|2[0-3]):([0-5]\\d)(?::([0-5]\\d|60)(?:[.,](\\d+))?)?"
            + " ?(?:z|utc|gmt|([+-])([01]\\d|2[0-3])(?::?([0-5]\\d))?))?");
    private static final long DAY_MS = 86_400_000;

    private LayoutParser() {
    }

    static Layout parse(String text) {
        try {
            return parseName(trim(text).toLowerCase(Locale.ROOT));
        } catch (IllegalArgumentException | DateTimeException e) {
            throw new ConfigException("layout \"" + text + "\": " + e.getMessage());
        }
    }

    private static String trim(String text) {
        return text.replaceAll("^" + PASTED + "|" + PASTED + "$", "");
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalArgumentException(otherwise);
        }
    }

    private static long number(Matcher found, int group, long absent) {
        return found.group(group) == null ? absent : Long.parseLong(found.group(group));
    }

    private static long thousandths(String fraction) {
        return Long.parseLong((Objects.toString(fraction, "") + "000").substring(0, 3));
    }

    private static long parseEpoch(String text) {
        Matcher seconds = SECONDS.matcher(text);
        Matcher date = DATE.matcher(text);
        long ms = -1;
        if (text.matches("0+|\\d{12,13}") && !text.matches(DATE_AS_NUMBER)) {
            ms = Long.parseLong(text);
        } else if (seconds.matches()) {
            ms = number(seconds, 1, 0) * 1000 + thousandths(seconds.group(2));
        } else if (date.matches()) {
            long zone = number(date, 7, 0) * 60 + number(date, 8, 0);
            long minutes = number(date, 2, 0) * 60 + number(date, 3, 0)
                    - ("-".equals(date.group(6)) ? -zone : zone);
            ms = LocalDate.parse(date.group(1)).toEpochDay() * DAY_MS + minutes * 60_000
                    + number(date, 4, 0) * 1000 + thousandths(date.group(5));
        }
        require(ms >= 0, "the epoch must be Unix milliseconds, 2020-01-01 or 2020-01-01T09:30:00Z");
        return ms;
    }

    private static List<String> nameFields(List<Matcher> found, int[] widths) {
        List<String> names = new ArrayList<>();
        for (Matcher field : found) {
            String unnamed = field.group(3) == null ? "" : "time";
            names.add(Objects.toString(field.group(1), unnamed).replaceAll("^timestamp$", "time"));
        }
        if (names.get(0).isEmpty()) {
            require(names.size() < 2 || !names.get(1).isEmpty() || widths[0] >= 28
                    || widths[1] < 28, "the time seems not to be first; name the fields");
            names.set(0, "time");
        }
        if (String.join(",", names).matches("time,*")) {
            names = USUAL_NAMES.getOrDefault(names.size(), names);
        }
        require(names.size() >= 2 && names.size() <= 8 && !names.contains("")
                && names.contains("time"),
                "give 2 to 4 widths, or name up to 8, as in time:41,shard:13,sequence:10");
        for (String name : names) {
            require(!name.matches(TAKEN) && new HashSet<>(names).size() == names.size(),
                    "a field's name is taken");
        }
        return names;
    }

    private static Layout parseName(String name) {
        String[] halves = BUILT_IN.getOrDefault(name, name).split("@", 2);
        Matcher sign = SIGN.matcher(halves[0]);
        long total = sign.find() ? number(sign, 1, 1) : 0;
        String[] parts = sign.replaceFirst("").split("[,/]", -1);
        List<Matcher> found = new ArrayList<>();
        int[] widths = new int[parts.length];
        for (int i = 0; i < parts.length; i++) {
            found.add(FIELD.matcher(parts[i]));
            require(halves.length == 2 && found.get(i).matches(),
                    "choose " + String.join(", ", BUILT_IN.keySet())
                    + ", or give widths and an epoch, as in 41,5,5,12@2020-01-01");
            widths[i] = Integer.parseInt(found.get(i).group(2));
            total += widths[i];
        }
        List<String> names = nameFields(found, widths);
        Matcher time = found.get(names.indexOf("time"));
        long tickMs = number(time, 3, 1) * ("s".equals(time.group(4)) ? 1000 : 1);
        for (Matcher field : found) {
            require(tickMs >= 1 && tickMs <= DAY_MS && (field == time || field.group(3) == null),
                    "only the time has a tick, of 1 ms to a day, as in 39x10ms");
        }
        require(total <= Long.SIZE && number(time, 2, 0) > 0,
                "the widths must add up to at most 64 bits, with some for the time");
        return new Layout(name, names, widths, parseEpoch(trim(halves[1])), tickMs);
    }
}
