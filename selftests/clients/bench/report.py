# SPDX-License-Identifier: MIT
"""Prints figures as selftests/bench/bench.c does."""
missed = []


def heading(title):
    print(f"\n{title}")


def row(what, value, unit, at_most=None, at_least=None):
    line = f"  {what:52} {value:10.2f} {unit:13}"
    if at_most is not None or at_least is not None:
        met = value <= at_most if at_least is None else value >= at_least
        bound = f"at most {at_most}" if at_least is None else f"at least {at_least}"
        line += f" {bound}: {'ok' if met else 'MISSED'}"
        if not met:
            missed.append(what)
    print(line.rstrip(), flush=True)
