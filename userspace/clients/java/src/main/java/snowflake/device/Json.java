// SPDX-License-Identifier: MIT
package snowflake.device;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The JDK reads no JSON. This gives maps, lists, strings and longs, and null for all else. */
final class Json {
    private static final int MAX_DEPTH = 32;
    private static final Pattern OTHER = Pattern.compile(
            "(-?\\d{1,18})(?![\\d.eE])|-?\\d++(?:\\.\\d++)?(?:[eE][+-]?\\d++)?|true|false|null");

    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    /** Returns null for text that is not JSON. */
    static Object parse(String text) {
        Json json = new Json(text);
        try {
            Object value = json.value(0);
            return text.substring(json.at).isBlank() ? value : null;
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            return null;
        }
    }

    /** Follows keys through nested objects. */
    static Object find(Object root, String... keys) {
        Object value = root;
        for (String key : keys) {
            value = value instanceof Map ? ((Map<?, ?>) value).get(key) : null;
        }
        return value;
    }

    /** As find(), but returns "" for anything but a string. */
    static String string(Object root, String... keys) {
        Object value = find(root, keys);
        return value instanceof String ? (String) value : "";
    }

    /** Also for those who check what was parsed. */
    static void require(boolean condition) {
        if (!condition) {
            throw new IllegalArgumentException("unexpected JSON");
        }
    }

    private boolean skip(char wanted) {
        while (" \t\r\n".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
        boolean found = text.charAt(at) == wanted;
        at += found ? 1 : 0;
        return found;
    }

    private Object value(int depth) {
        require(depth < MAX_DEPTH);
        if (skip('"')) {
            return restOfString();
        }
        if (skip('[')) {
            List<Object> list = new ArrayList<>();
            while (!skip(']')) {
                require(list.isEmpty() || skip(','));
                list.add(value(depth + 1));
            }
            return list;
        }
        if (skip('{')) {
            Map<String, Object> map = new HashMap<>();
            while (!skip('}')) {
                require((map.isEmpty() || skip(',')) && skip('"'));
                String key = restOfString();
                require(skip(':'));
                map.put(key, value(depth + 1));
            }
            return map;
        }
        Matcher other = OTHER.matcher(text).region(at, text.length());
        require(other.lookingAt());
        at = other.end();
        return other.group(1) == null ? null : Long.valueOf(other.group(1));
    }

    private String restOfString() {
        StringBuilder string = new StringBuilder();
        for (char c = text.charAt(at++); c != '"'; c = text.charAt(at++)) {
            if (c != '\\') {
                string.append(c);
            } else if (text.charAt(at) == 'u') {
                string.append((char) Integer.parseInt(text, at + 1, at + 5, 16));
                at += 5;
            } else {
                string.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at++))));
            }
        }
        return string.toString();
    }
}
