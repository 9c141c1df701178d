// SPDX-License-Identifier: MIT
package snowflake.device;

import java.time.Duration;
import java.util.Optional;

/** The source gives no id now. Fail the work that needed one, and never make one up. */
public final class UnavailableException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String state;
    private final String detail;
    private final Duration retryAfter;

    UnavailableException(String state, String detail, Duration retryAfter) {
        super(state + ": " + detail);
        this.state = state;
        this.detail = detail;
        this.retryAfter = retryAfter;
    }

    static UnavailableException outOfRange() {
        return new UnavailableException("out_of_range",
                "the clock is outside the range of the time field", null);
    }

    static UnavailableException clockBehind(long ms) {
        return new UnavailableException("clock_behind",
                "the clock is behind the newest id or the start of the grant",
                Duration.ofMillis(Math.max(ms, 1)));
    }

    UnavailableException copy() {
        return new UnavailableException(state, detail, retryAfter);
    }

    /** Names the cause, such as "clock_behind". */
    public String state() {
        return state;
    }

    /** How long to wait before trying again, if that is known. */
    public Optional<Duration> retryAfter() {
        return Optional.ofNullable(retryAfter);
    }
}
