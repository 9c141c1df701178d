# SPDX-License-Identifier: MIT
"""The guest of ./image: a Debian host with systemd, a disk of its own and no network card."""
import base64
import socket
import subprocess
import time
from datetime import datetime, timezone
from pathlib import Path

import tap

PATIENCE = 1500


class DebianGuest:
    """It finds the files of @parcel in /mnt. Its disk and its console are kept in @folder."""

    def __init__(self, folder, parcel):
        self.image = Path(subprocess.check_output([tap.ROOT / "selftests/packaging/hosts/image"],
                                                  text=True).strip())
        self.disk, self.console, self.parcel = folder / "root.img", folder / "console", parcel
        subprocess.run(["cp", "--sparse=always", self.image / "root.img", self.disk], check=True)
        self.console.write_text("")
        self.qemu = None

    def boot(self, behind_s=0):
        ours, theirs = socket.socketpair()
        clock = datetime.fromtimestamp(time.time() - behind_s, timezone.utc)
        with ours, theirs, self.console.open("a") as console:
            self.qemu = subprocess.Popen([
                "setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults", "-no-reboot",
                "-display", "none", "-machine", "q35", "-accel", "tcg",
                "-cpu", "qemu64,+rdrand", "-smp", "1", "-m", "2048", "-rtc", f"base={clock:%FT%T}",
                "-kernel", self.image / "vmlinuz", "-initrd", self.image / "initrd.img",
                "-append", "root=/dev/vda rw console=ttyS0 panic=-1 panic_on_warn=1 oops=panic "
                "tsc=reliable no_timer_check mitigations=off systemd.default_timeout_start_sec=600",
                "-drive", f"file={self.disk.name},format=raw,if=virtio",
                "-virtfs", f"local,path={str(self.parcel).replace(',', ',,')},mount_tag=parcel,"
                "security_model=none,readonly=on",
                "-serial", "stdio", "-device", "virtio-serial-pci",
                "-chardev", f"socket,id=agent,fd={theirs.fileno()}",
                "-device", "virtserialport,chardev=agent,name=agent"],
                cwd=self.disk.parent, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL,
                stdout=console)
            ours.settimeout(PATIENCE)
            self.link = ours.makefile("rwb")
        assert self.link.readline() == b"ready\n", f"it did not boot; see {self.console}"
        self.run("mount -t 9p -o trans=virtio,msize=512000,ro parcel /mnt")

    def send(self, script):
        self.link.write(base64.b64encode(script.encode()) + b"\n")
        self.link.flush()

    def run(self, script, fails=False):
        """Returns the output of a bash script, which stops at its first failing command."""
        self.send(script)
        answer = self.link.readline()
        assert answer, f"the guest ended during {script!r}; see {self.console}"
        status, _, output = answer.partition(b" ")
        text = base64.b64decode(output).decode(errors="replace")
        assert (status != b"0") == fails, f"{script!r} gave status {int(status)}:\n{text}"
        return text.strip()

    def until(self, condition):
        self.run(f"until {condition}; do ((SECONDS < 300)); sleep 0.5; done")

    def shut_down(self):
        self.send("systemctl poweroff")
        self.qemu.wait(PATIENCE)
        assert "reboot: Power down" in self.console.read_text(errors="replace")[-500:], self.console

    def cut_power(self):
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()
