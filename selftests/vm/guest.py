# SPDX-License-Identifier: MIT
"""Turns the options of run into a root file system and QEMU's arguments."""
import os
import shlex
import shutil
import subprocess
from argparse import Namespace
from pathlib import Path

from initramfs import Initramfs

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("SNOWFLAKE_BUILD", ROOT / "build")).resolve()
CACHE = Path(os.environ.get("SNOWFLAKE_CACHE", ROOT / "build/cache")).resolve()

# Addresses in QEMU's user network. ./init has the guest's too.
GUEST, GATE = "10.0.2.15", "10.0.2.100"

KERNEL_ARGS = [
    "loglevel=5", "panic=-1", "oops=panic", "panic_on_warn=1", "printk.devkmsg=on",
    # Without these a busy host makes the guest distrust its TSC or its timer interrupt.
    "tsc=reliable", "no_timer_check",
    "cryptomgr.notests",
    "initcall_blacklist=jent_mod_init,bpf_tcp_ca_kfunc_init",
]
# A third off the boot, at the price of a kernel less like a real one.
SHORTCUTS = ["mitigations=off", "rodata=off", "lsm=capability", "audit=0", "noreplace-smp",
             "rcupdate.rcu_expedited=1"]


class SetupError(Exception):
    pass


def need(program: str) -> str:
    if path := shutil.which(program):
        return path
    raise SetupError(f"{program} is not installed; 'make deps' installs what guests need")


def ask(script: Path, *args: str) -> Path:
    """Runs one of the scripts that make something and print where it is."""
    done = subprocess.run([script, *args], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    if done.returncode:
        raise SetupError(f"'{script.name} {' '.join(args)}' failed")
    return Path(os.fsdecode(done.stdout.rstrip(b"\n")))


def escape(value: object) -> str:
    return str(value).replace(",", ",,")


class Guest:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.kernel = ask(HERE / "kernel", options.kernel)
        self.native = (self.kernel / "arch").read_text().strip() == "amd64"
        self.root = Initramfs()
        self.setup: list[list[str]] = []
        self.drivers: set[str] = set()
        self.qemu = [need("qemu-system-x86_64" if self.native else "qemu-system-aarch64")]

        self.add_machine()
        self.add_files()
        self.add_drivers("base")
        self.add_folders()
        if options.disk:
            self.add_drivers("disk")
            self.qemu += ["-drive", f"file={escape(options.disk)},format=raw,if=virtio"]
        if options.reach or options.forward:
            self.add_network()
        self.add_job()
        self.qemu += options.qemu

    def add_machine(self) -> None:
        options = self.options
        self.qemu += ["-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
                      "-smp", str(options.cpus), "-m", str(options.memory)]
        if options.kvm:
            self.qemu += ["-accel", "kvm", "-cpu", "host"]
        else:
            # arm64's spinlocks are queues, which stall on each waiter that the host has
            # preempted. On one thread, a CPU that spins hands over to the next.
            crowded = not self.native and options.cpus > len(os.sched_getaffinity(0))
            # With a thread for each CPU, QEMU 7.2 crashes new kernels as they patch their code.
            newest = options.kernel.startswith("newest")
            threads = "single" if options.icount or crowded or newest else "multi"
            self.qemu += ["-accel", f"tcg,thread={threads}", "-cpu",
                          "qemu64,+rdrand,+rdtscp" if self.native else "cortex-a72"]
        if options.icount:
            self.qemu += ["-icount", "shift=0,sleep=off"]
        if options.qmp:
            self.qemu += ["-qmp", f"unix:{escape(options.qmp)},server=on,wait=off"]
        args = ["console=ttyS0" if self.native else "console=ttyAMA0", *KERNEL_ARGS]
        if options.kernel in ("default", "6.1", "6.12") and not (options.icount or options.kvm):
            args += SHORTCUTS
        if options.kernel == "kcsan":
            args += ["kcsan.skip_watch=200", "kcsan.udelay_task=40"]
        clock = "vm" if options.icount else "host"
        self.qemu += ["-machine", "q35,sata=off,smbus=off,smm=off" if self.native else "virt",
                      "-rtc", f"base={options.rtc or 'utc'},clock={clock}",
                      "-kernel", str(self.kernel / ("vmlinux" if self.native else "vmlinuz")),
                      "-append", " ".join(args + options.append)]

    def add_files(self) -> None:
        for folder in "/dev /proc /sys /run /root /mnt /var/lib /var/log".split():
            self.root.folder(folder)
        for folder in "/tmp", "/var/tmp":
            self.root.folder(folder, 0o1777)
        self.root.link("/var/run", "/run")
        for name in "bin", "sbin", "lib", "lib64":
            self.root.link(f"/{name}", f"usr/{name}")
        if self.native:
            busybox = Path(need("busybox"))
        else:
            busybox = ask(ROOT / "scripts/unpack", "busybox-static:arm64") / "bin/busybox"
            self.root.link("/usr/bin", "/.vm/bin")
        self.root.file("/.vm/bin/busybox", busybox.read_bytes(), 0o755)
        for applet in "sh", "env", "mount", "insmod", "rmmod":
            self.root.link(f"/.vm/bin/{applet}", "busybox")
        self.root.file("/init", (HERE / "init").read_bytes(), 0o755)
        if self.options.kernel != "builtin":
            module = ask(HERE / "module", self.options.kernel)
            self.root.file("/snowflake.ko", module.read_bytes())

    def add_drivers(self, group: str) -> None:
        listing = self.kernel / "drivers" / f"{group}.list"
        if not listing.exists():
            raise SetupError(f"the {self.options.kernel} kernel has no {group} driver")
        for name in listing.read_text().split():
            # The one that needs SSE 4.2 has a generic twin.
            if name not in self.drivers and name != "crc32c-intel.ko":
                self.drivers.add(name)
                self.root.file(f"/.vm/{name}", (listing.parent / name).read_bytes())
                self.setup.append(["insmod", f"/.vm/{name}"])

    def add_folders(self) -> None:
        visible = [ROOT, BUILD, CACHE] + ([Path("/usr"), Path("/etc")] if self.native else [])
        writable = {path: False for path in visible if path.is_dir()
                    and not any(other in path.parents for other in visible)}
        writable.update({path: True for path in self.options.share})
        for number, path in enumerate(sorted(writable)):
            self.qemu += ["-virtfs", f"local,path={escape(path)},mount_tag=fs{number},"
                          "security_model=none,multidevs=remap"
                          + ("" if writable[path] else ",readonly=on")]
            self.root.folder(str(path), 0o1777 if path == Path("/tmp") else 0o755)
            self.setup.append(["attach", f"fs{number}", str(path),
                               "rw" if writable[path] else "ro,cache=loose"])

    def add_network(self) -> None:
        socat = need("socat")
        netdev = "user,id=net,restrict=on,ipv6=off"
        self.add_drivers("net")
        self.setup.append(["network"])
        for port in sorted(set(self.options.reach)):
            netdev += (f",guestfwd=tcp:{GATE}:{port}-cmd:"
                       + escape(f"{socat} -lf /dev/null -t 60 - TCP4:127.0.0.1:{port},nodelay"))
            self.setup.append(["relay", "127.0.0.1", str(port), GATE])
        for port in sorted(set(self.options.forward)):
            netdev += f",hostfwd=tcp:127.0.0.1:{port}-{GUEST}:{port}"
            self.setup.append(["relay", GUEST, str(port), "127.0.0.1"])
        self.qemu += ["-netdev", netdev, "-device", "virtio-net-pci,netdev=net,romfile="]

    def add_job(self) -> None:
        python_path = [os.environ.get("PYTHONPATH"), str(ROOT / "selftests/support")]
        variables = [f"PATH={BUILD}/bin:/usr/sbin:/usr/bin:/usr/local/bin:/.vm/bin",
                     "HOME=/root", "LANG=C.UTF-8", f"TERM={os.environ.get('TERM', 'dumb')}",
                     f"SNOWFLAKE_BUILD={BUILD}", f"SNOWFLAKE_CACHE={CACHE}",
                     f"SNOWFLAKE_GUEST={self.options.kernel}", "PYTHONDONTWRITEBYTECODE=1",
                     f"PYTHONPATH={':'.join(filter(None, python_path))}", *self.options.env]
        job = shlex.join(["/usr/bin/env", "-i", *variables, *self.options.command])
        if self.options.interactive:
            size = shutil.get_terminal_size()
            self.setup.append(["port", "status"])
            self.setup.append(["stty", "-F", "/dev/hvc0", "rows", str(size.lines),
                               "cols", str(size.columns)])
            job = f"setsid -c {job} <>/dev/hvc0 >&0 2>&0"
        elif os.path.sameopenfile(1, 2):
            # Two channels into one file would lose the order, and could split a line.
            job += " 2>&1"
        setup = "\n".join(map(shlex.join, self.setup))
        job = f"cd {shlex.quote(str(ROOT))} && exec {job}"
        script = f"setup() {{\n{setup}\n}}\njob() {{\n{job}\n}}\n"
        self.root.file("/.vm/job", os.fsencode(script))
