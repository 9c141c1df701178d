#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""How soon hosts have ids again on real servers, against the bounds of docs/fleet.md.

usage: recovery.py STORE...
"""
import contextlib
import re
import socket
import sys
import tempfile
import time
from pathlib import Path

import servers
from proxy import Proxy
from shm_host import EPOCH_MS, ShmHost
from waiting import wait_for

OUTAGE_S = 65


class Fleet:
    def __init__(self, stack, server, worker_bits, size, *addresses):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = server.new_store()
        keys = {"layout": f"41,0,{worker_bits},12@{EPOCH_MS}", "window": "1m"}
        self.admin = ShmHost(folder, "admin", store=server.url(store), **keys)
        self.admin.command("init")
        self.hosts = [ShmHost(folder, f"web{i}", store=server.url(store, *addresses),
                              store_timeout="5s", **keys) for i in range(size)]
        for host in self.hosts:
            stack.callback(host.kill)

    def boot(self, hosts):
        for host in hosts:
            host.kill()
            host.file.unlink(missing_ok=True)
            host.log.write_text("")
        for host in hosts:
            host.start()

    def seconds_to_ids(self, since):
        """The log is cheap to look at, and says when a read is worth trying."""
        waiting = set(self.hosts)

        def all_have_ids():
            waiting.difference_update([host for host in waiting if re.search(
                "claimed the slot|renewed again", host.log.read_text()) and host.try_id()])
            return not waiting

        wait_for("ids", all_have_ids, 600, 0.1)
        return time.monotonic() - since

    def seconds_after_boot(self):
        began = time.monotonic()
        self.boot(self.hosts)
        return self.seconds_to_ids(began)


def the_store_returns(stack, server):
    """Half of the hosts run out of their windows, and the others boot meanwhile."""
    fleet = Fleet(stack, server, 5, 8)
    fleet.seconds_after_boot()
    server.stop()
    fleet.boot(fleet.hosts[:4])
    time.sleep(OUTAGE_S)
    for host in fleet.hosts:
        host.log.write_text("")
    server.start()
    return fleet.seconds_to_ids(time.monotonic()), 5


def a_crash_with_slots_to_spare(stack, server):
    fleet = Fleet(stack, server, 5, 8)
    fleet.seconds_after_boot()
    return fleet.seconds_after_boot(), 5


def a_full_pool_crashes_100_ms_from_the_store(stack, server):
    proxy = stack.enter_context(Proxy(server.port))
    fleet = Fleet(stack, server, 5, 32, proxy.address)
    fleet.seconds_after_boot()
    proxy.delay = 0.1
    return fleet.seconds_after_boot(), 80


def requests_to_zookeeper(server):
    with socket.create_connection((servers.LOOPBACK, server.port)) as link:
        link.sendall(b"srvr")
        return int(re.search(rb"Received: (\d+)", link.makefile("rb").read())[1])


def twenty_hosts_start(stack, server, free):
    fleet = Fleet(stack, server, 10, 20)
    fleet.admin.command("reserve", *(worker for worker in range(1024) if worker not in free))
    counted = isinstance(server, servers.ZooKeeper)
    before = counted and requests_to_zookeeper(server)
    seconds = fleet.seconds_after_boot()
    if counted:
        print(f"{server.name:<11} {requests_to_zookeeper(server) - before} requests when:")
    return seconds, 5


def twenty_hosts_start_on_scattered_slots(stack, server):
    return twenty_hosts_start(stack, server, range(0, 1000, 50))


def twenty_hosts_start_on_adjacent_slots(stack, server):
    return twenty_hosts_start(stack, server, range(20))


def main():
    missed = False
    for kind in sys.argv[1:]:
        with servers.SHARED[kind]() as server:
            for scene in (the_store_returns, a_crash_with_slots_to_spare,
                          a_full_pool_crashes_100_ms_from_the_store,
                          twenty_hosts_start_on_scattered_slots,
                          twenty_hosts_start_on_adjacent_slots):
                with contextlib.ExitStack() as stack:
                    seconds, bound = scene(stack, server)
                missed |= seconds > bound
                name = scene.__name__.replace("_", " ")
                print(f"{kind:<11} {name:<42} {seconds:5.1f} s; at most {bound}", flush=True)
    sys.exit(missed)


main()
