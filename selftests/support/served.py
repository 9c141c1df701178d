# SPDX-License-Identifier: MIT
"""A guest whose servers a test on the host talks to, and whose shell it types into.

    guest = ServedGuest(ports=1)
    guest.serve(0, "snowflake-httpd --listen 127.0.0.1:$PORT")
    guest.shell("date -s '-1 hour'")
"""
import contextlib
import socket
import subprocess

import tap

END = "status of the command:"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


class ServedGuest:
    def __init__(self, ports, options=()):
        """It boots in the background. self.ports lead from the host's loopback to its own.

        @ports is a list of them, or how many. @options are those of selftests/vm/run.
        """
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(400)
        self.ports, self.link = free_ports(ports) if isinstance(ports, int) else ports, None
        home = self.listener.getsockname()[1]
        self.process = subprocess.Popen(
            [tap.ROOT / "selftests/vm/run", f"--reach={home}", *options,
             *(f"--forward={port}" for port in self.ports), "--",
             "bash", "-c", f"exec bash <>/dev/tcp/127.0.0.1/{home} >&0 2>&0"], cwd=tap.ROOT)

    def shell(self, command):
        """Returns its output. All commands run in one shell, so variables stay."""
        if not self.link:
            with self.listener, self.listener.accept()[0] as connection:
                self.link = connection.makefile("rw")
        print(f"{{ {command}\n}} </dev/null; echo \"{END}$?\"", file=self.link, flush=True)
        output = ""
        while END not in output and (line := self.link.readline()):
            output += line
        output, _, status = output.partition(END)
        assert status == "0\n", f"{command}: {output}"
        return output

    def serve(self, index, command):
        """Starts @command with $PORT set to self.ports[index], and waits until it listens."""
        self.shell(f"PORT={self.ports[index]}; {command} &>/tmp/log.$PORT &\n"
                   "until (: <>/dev/tcp/127.0.0.1/$PORT) 2>/dev/null; do\n"
                   "  kill -0 $! || { cat /tmp/log.$PORT; break; }; sleep 0.2\n"
                   "done; kill -0 $!")

    def close(self):
        """Fails if the guest's kernel complained."""
        if self.link:
            print("exit 0", file=self.link, flush=True)
            self.link.close()
        else:
            self.process.terminate()
        assert self.process.wait() == 0
