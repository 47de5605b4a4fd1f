"""An emulated aarch64 machine without a network, and Attune in it."""

import os
import select
import shlex
import shutil
import subprocess
import time
from pathlib import Path

from harness import ATTUNE, TESTS, Attune, Result, run

EXTRAS = (TESTS.parent / "build-extras" / "aarch64").resolve()
BUILD = TESTS.parent / "build-aarch64"
SYSROOT = EXTRAS / "sysroot"
TIMEOUT_S = 900
COMPILERS = {
    "gcc": ["aarch64-linux-gnu-gcc-12"],
    "clang": ["clang", "--target=aarch64-linux-gnu"],
}
MODULES = "virtio_mmio netfs fscache 9pnet 9pnet_virtio 9p".split()
# Its root is the sysroot, and it takes one command from each line of the console.
INIT = f"""#!/busybox sh
for module in {" ".join(MODULES)}; do /busybox insmod /$module.ko; done
/busybox mkdir /root
/busybox mount -t 9p -o trans=virtio,cache=loose,msize=262144,ro sysroot /root
/busybox mount -t 9p -o trans=virtio,msize=262144 host /root/host
for pair in proc:proc sysfs:sys devtmpfs:dev tmpfs:tmp; do
    /busybox mount -t ${{pair%:*}} none /root/${{pair#*:}}
done
exec /busybox switch_root /root /bin/busybox sh -c '
    stty -echo; echo 2 >/proc/sys/kernel/perf_event_paranoid; echo status 0
    while read -r line; do sh -c "$line" </dev/null; echo status $?; done'
"""


class Guest:
    """Its clocks go by the instructions that it has run, 2 ns for each. That lets its PMU count
    them, and keeps the load of the host out of its numbers. /host is `folder`."""

    def __init__(self, folder):
        self.folder, self.heard = folder, b""
        (kernel,) = EXTRAS.glob("kernel/boot/vmlinuz-*")
        command = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on"]
        command += ["-icount", "shift=1", "-m", "1500", "-nodefaults", "-nic", "none"]
        command += ["-display", "none", "-serial", "stdio", "-no-reboot"]
        command += ["-kernel", kernel, "-initrd", self.make_initrd()]
        command += ["-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests"]
        for tag, path, mode in ("sysroot", SYSROOT, ",readonly=on"), ("host", folder, ""):
            command += ["-fsdev", f"local,id={tag},path={path},security_model=none{mode}"]
            command += ["-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]
        self.qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def make_initrd(self):
        root = self.folder / "initrd"
        root.mkdir()
        for module in EXTRAS.glob("kernel/**/*.ko"):
            shutil.copy(module, root)
        shutil.copy(SYSROOT / "bin/busybox", root)
        (root / "init").write_text(INIT)
        (root / "init").chmod(0o755)
        names = "\n".join(os.listdir(root))
        run("cpio", "-o", "-H", "newc", "-O", self.folder / "initrd.cpio", input=names, cwd=root)
        return self.folder / "initrd.cpio"

    def await_status(self):
        deadline, console = time.monotonic() + TIMEOUT_S, []
        while True:
            line, newline, rest = self.heard.partition(b"\n")
            if newline:
                self.heard = rest
                if line.startswith(b"status "):
                    return int(line.split()[1])
                console.append(line.decode(errors="replace"))
                continue
            left_s = max(deadline - time.monotonic(), 0)
            is_ready = select.select([self.qemu.stdout], [], [], left_s)[0]
            more = os.read(self.qemu.stdout.fileno(), 4096) if is_ready else b""
            if not more:
                self.stop()
                raise AssertionError("the guest does not answer:\n" + "\n".join(console))
            self.heard += more

    def shell(self, script):
        (self.folder / "script").write_text(script)
        self.qemu.stdin.write(b"sh -e /host/script >/host/stdout 2>/host/stderr\n")
        self.qemu.stdin.flush()
        status = self.await_status()
        out, err = ((self.folder / name).read_text() for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(script, status, out, err)

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()


class GuestAttune(Attune):
    """Collects in the guest. Its results are then read by this machine's Attune, which is faster,
    and has none of the guest's files. The guest works on a copy of the directory."""

    def __init__(self, guest, directory, prefix=()):
        super().__init__("/tmp/attune", directory, prefix)
        self.guest, self.place = guest, Path("/tmp") / directory.name
        self.host = Attune(ATTUNE, directory)
        self.is_privileged, self.uses_perf_events = not prefix, False

    def shell(self, script, check=True):
        shared = f"/host/{self.directory.name}"
        done = self.guest.shell(
            f"mkdir -p {self.place}; cd {self.place}; cp -Ru {shared}/. .; chmod -R a+rwX .\n"
            f"trap 'cp -Ru . {shared}' EXIT\n{script}"
        )
        assert not check or done.returncode == 0, f"{script}: {done.returncode}\n{done.stderr}"
        return done

    def words(self, *words):
        return shlex.join(str(word).replace(str(self.directory), str(self.place)) for word in words)

    def run(self, *arguments, check=True, env=None):
        changes = [f"{name}={value}" for name, value in (env or {}).items() - os.environ.items()]
        command = ["env", *changes, *self.prefix, *self.wrapper, self.executable, *arguments]
        return self.shell(self.words(*command), check)

    def build(self, *sources, flags=(), compiler="gcc", output=None):
        compiler, *target = COMPILERS[compiler]
        flags = ["-mbranch-protection=standard", "-DBURN_DIVISOR=8", *target, *flags]
        return super().build(*sources, flags=flags, compiler=compiler, output=output)

    def collect(self, *target, **options):
        result = super().collect(*target, **options)
        return Result(self.host, result.path, result.done)
