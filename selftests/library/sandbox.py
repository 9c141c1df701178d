# SPDX-License-Identifier: MIT
"""For tests that move, mount and delete the files of shm: and local under their readers.

The test runs in namespaces of its own, as a user that nobody else is. So its mounts are its
own, and so is local's folder.
"""
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tap

sys.path.append(str(tap.ROOT / "selftests/clients"))
import drivers  # noqa: E402

LOCAL = Path(f"/tmp/snowflake-local-{os.getuid()}")
# With 16 ids a millisecond, readers use them all, so a second generator must repeat some.
LAYOUT = "41,3,4@2020-01-01"


def main():
    if "SANDBOX" not in os.environ and not os.path.exists("/dev/snowflake"):
        # Here, since a compiler may want a user with a name. If it fails, its tests say why.
        subprocess.run([tap.ROOT / "scripts/released", "b0cbeef"], capture_output=True)
        unshare = ["unshare", f"--map-user={2000000 + os.getpid()}", "--map-group=0", "--mount",
                   "--keep-caps"]
        if subprocess.run([*unshare, "true"]).returncode == 0:
            os.execvpe("unshare", [*unshare, *sys.argv], os.environ | {"SANDBOX": "1"})
    tap.main()


def run(*command):
    subprocess.run([*map(str, command)], check=True)


def unmount_below(folder):
    """Lazily, since readers keep their files mapped."""
    while points := [point for line in Path("/proc/self/mountinfo").read_text().splitlines()
                     if (point := line.split()[4]).startswith(str(folder))]:
        run("umount", "--lazy", min(points, key=len).removesuffix("//deleted"))


class Reader(drivers.Driver):
    """libsnowflake, from the build folder @build."""

    def __init__(self, *args, build=tap.BUILD, before=(), **env):
        self.process = subprocess.Popen(
            [*before, tap.BUILD / "selftests/library/driver", *args], encoding="utf-8",
            env={**drivers.ENV, "LD_LIBRARY_PATH": f"{build}/lib", **env},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def descriptors(driver):
    return len(os.listdir(f"/proc/{driver.process.pid}/fd"))


class Case(drivers.Case):
    def setUp(self):
        if "SANDBOX" not in os.environ:
            self.skipTest("optional: it needs user namespaces, and a host without the module")
        self.top = Path(tempfile.mkdtemp(prefix="snowflake-sandbox-"))
        for folder in self.top, LOCAL:
            self.addCleanup(shutil.rmtree, folder, ignore_errors=True)
            self.addCleanup(unmount_below, folder)

    def tmpfs(self, folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        run("mount", "-t", "tmpfs", "-o", "mode=700", "tmpfs", folder)
        return folder

    def grant(self, path, worker=4, build=tap.BUILD):
        subprocess.run([build / "bin/snowflakectl", "set", "--worker", str(worker)], check=True,
                       env={"SNOWFLAKE_DEVICE": f"shm:{path}", "SNOWFLAKE_LAYOUT": LAYOUT},
                       stdout=subprocess.DEVNULL)

    def reader(self, source, *args, **options):
        """@source is local, or the path of a file."""
        return self.enterContext(Reader(
            *args, SNOWFLAKE_DEVICE=source if source == "local" else f"shm:{source}",
            SNOWFLAKE_LAYOUT=LAYOUT, **options))

    def together(self, readers, count=800):
        """The readers take ids at the same time, and none may repeat."""
        for reader in readers:
            reader.send("next", count)
        self.assertDistinct([reader.numbers()[0] for reader in readers], count * len(readers))
