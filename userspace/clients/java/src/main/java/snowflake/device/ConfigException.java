// SPDX-License-Identifier: MIT
package snowflake.device;

/** A variable, option, file or permission is wrong, so trying again will not help. */
public final class ConfigException extends RuntimeException {
    private static final long serialVersionUID = 1;

    ConfigException(String message) {
        super(message);
    }
}
