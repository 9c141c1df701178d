# SPDX-License-Identifier: MIT
"""Python's side of ../drivers.py."""
import contextlib
import datetime
import sys
from concurrent.futures import ThreadPoolExecutor

import snowflake_device
from snowflake_device import testing

ids = snowflake_device
refusals, fakes = contextlib.ExitStack(), contextlib.ExitStack()


def words(values):
    return " ".join(map(str, values))


def repeat(count):
    return words(ids.next_id() for _ in range(int(count)))


def freeze(ms):
    class Frozen(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return cls.fromtimestamp(0, tz) + datetime.timedelta(milliseconds=ms)

    fakes.callback(setattr, datetime, "datetime", datetime.datetime)
    datetime.datetime = Frozen


def run(command, *args):
    global ids
    if command == "open":
        options = dict(arg.split("=", 1) for arg in args)
        ids = snowflake_device.Generator(**{key: int(value) if key.endswith("_ms") else value
                                            for key, value in options.items()})
    elif command == "close":
        ids.close()
    elif command == "next":
        return repeat(args[0])
    elif command == "take":
        return words(ids.take(int(args[0])))
    elif command == "threads":
        with ThreadPoolExecutor(int(args[0])) as pool:
            return "\t".join(pool.map(repeat, [args[1]] * int(args[0])))
    elif command == "decode":
        decoded = ids.decode(int(args[0]))
        return words([decoded.unix_ms, *(f"{k}={v}" for k, v in decoded.fields.items())])
    elif command == "bounds":
        return words(ids.bounds(*map(int, args)))
    elif command == "refuse":
        refusals.enter_context(testing.refuse(args[0], int(args[1]) / 1000))
    elif command == "restore":
        refusals.close()
    elif command == "fake":
        fakes.close()
        fakes.enter_context(testing.fake())
        freeze(int(args[0]))
    elif command == "unfake":
        fakes.close()
    return ""


sys.setswitchinterval(1e-4)
for line in sys.stdin:
    try:
        reply = "ok\t" + run(*line.rstrip("\n").split("\t"))
    except snowflake_device.Unavailable as error:
        reply = f"unavailable\t{error.state}\t{round((error.retry_after or 0) * 1000)}\t{error}"
    except snowflake_device.ConfigError as error:
        reply = f"config\t{error}"
    except ValueError as error:
        reply = f"invalid\t{error}"
    print(" ".join(reply.splitlines()), flush=True)
