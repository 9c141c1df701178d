# SPDX-License-Identifier: MIT
from __future__ import annotations


class Unavailable(Exception):
    """The source gives no id now. Fail the work that needed one, and never make one up.

    state names the cause, such as "clock_behind". retry_after is the number of seconds
    after which to try again, or None if that is not known.
    """

    def __init__(self, state: str, detail: str, retry_after: float | None = None) -> None:
        super().__init__(state, detail, retry_after)
        self.state = state
        self.detail = detail
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.state}: {self.detail}"


class ConfigError(Exception):
    """A variable, option, file or permission is wrong, so trying again will not help."""
