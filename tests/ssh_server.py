"""An OpenSSH server on loopback, whose users land in a root with busybox and libc alone."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import ATTUNE, TESTS, WORKLOADS, need, run, wait_until

UNPACKED = TESTS.parent / "build-extras/ssh"
SAMPLER = ATTUNE.parent / "agent/libattune-sampler.so"

# The login shell is noisy. `guest` has no privilege and no perf events. To `narrow` the
# machine seems to be a 32-bit one.
USERS = {"root": 0, "guest": 65534, "narrow": 65533, "sshd": 65532}
# This one has the password "sesame", and no key.
TYPIST = "typist:$5$test$XWiI1iWOXpYXhqRTQdVhgUNYwuD85OfrYfnuo3jV/h0:0:0::/:/bin/login-shell\n"
LOGIN_SHELL = """#!/bin/sh
printf 'Welcome!\\nand no newline'
echo 'You have mail.' >&2
export PATH=/bin
[ "$USER" != narrow ] || exec linux32 sh "$@"
[ "$USER" != guest ] || exec no_perf_events sh "$@"
exec sh "$@"
"""

# All mounts are in the server's own namespace. Its machine seems to be of another boot.
START = """set -e
mount -t tmpfs -o mode=755 none /run
mkdir /run/sshd /run/root
mount --bind passwd /etc/passwd
mount --bind root /run/root
mount --rbind /proc /run/root/proc
mount --bind boot_id /run/root/proc/sys/kernel/random/boot_id
mount --bind /dev/null /run/root/dev/null
mount -t tmpfs -o noexec none /run/root/noexec
mount -t tmpfs -o size=64k none /run/root/full
exec "$@"
"""


def write_script(path, text):
    path.write_text(text)
    path.chmod(0o755)


class Server:
    def __init__(self, directory):
        need("ssh", "ssh-keygen", "unshare", "gcc")
        if not (UNPACKED / "usr/sbin/sshd").exists():
            pytest.skip("needs sshd and busybox, which ./dev extras unpacks")
        if run("unshare", "--mount", "true", check=False).returncode:
            pytest.skip("needs root, and a mount namespace")
        self.directory, self.root = directory, directory / "root"
        self.make_root()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.configure()
        log = directory / "log"
        log.touch()
        self.process = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", START, "sh", UNPACKED / "usr/sbin/sshd"]
            + ["-D", "-f", directory / "sshd_config", "-E", log],
            cwd=directory,
            env={**os.environ, "LD_LIBRARY_PATH": ":".join(map(str, UNPACKED.glob("usr/lib/*")))},
        )
        wait_until(lambda: "listening" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def make_root(self):
        for name in ("", "bin", "dev", "proc", "tmp", "noexec", "full"):
            (self.root / name).mkdir()
        (self.root / "tmp").chmod(0o1777)
        (self.root / "dev/null").touch()
        busybox = shutil.copy(next(UNPACKED.glob("**/bin/busybox")), self.root / "bin")
        for name in set(run(busybox, "--list").stdout.split()) - {"busybox"}:
            (self.root / "bin" / name).symlink_to("busybox")
        write_script(self.root / "bin/login-shell", LOGIN_SHELL)
        self.build("workloads/no_perf_events.c")
        # With the parts of glibc that the sampler names.
        spin = self.build("programs/spin.c")
        for library in set(re.findall(r"(?<=\s)/\S+(?= \()", run("ldd", spin, SAMPLER).stdout)):
            (self.root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, self.root / library[1:])

    def configure(self):
        here = self.directory
        for key in ("host_key", "key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", here / key)
        users = (f"{name}:*:{id}:{id}::/:/bin/login-shell\n" for name, id in USERS.items())
        (here / "passwd").write_text("".join(users) + TYPIST)
        (here / "boot_id").write_text("00000000-1111-2222-3333-444444444444\n")
        (here / "known_hosts").write_text("test " + (here / "host_key.pub").read_text())
        (here / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {here}/host_key\nPidFile none\n"
            f"AuthorizedKeysFile {here}/key.pub\nStrictModes no\nChrootDirectory /run/root\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nMaxSessions 1\n"
            "PermitRootLogin yes\n"
            "Match User typist\nPasswordAuthentication yes\nPubkeyAuthentication no\n"
        )
        (here / "ssh_config").write_text(
            "Host inner\nProxyJump box\nUser typist\nBatchMode no\nHost *\n"
            "NumberOfPasswordPrompts 1\n"
            f"HostName 127.0.0.1\nPort {self.port}\nUser root\nIdentityFile {here}/key\n"
            f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {here}/known_hosts\n"
            "HostKeyAlias test\nBatchMode yes\nKexAlgorithms curve25519-sha256\nRequestTTY force\n"
        )
        (here / "bin").mkdir()
        client = f"{shutil.which('ssh')} -F {here}/ssh_config"
        write_script(here / "bin/ssh", f'#!/bin/sh\necho $$ >>ssh-pids\nexec {client} "$@"\n')

    def build(self, source, *flags, name=None):
        output = self.root / "bin" / (name or Path(source).stem)
        run("gcc", "-O2", "-g", "-pthread", "-I", WORKLOADS, TESTS / source, *flags, "-o", output)
        return output

    def processes(self):
        """The names, by id, of those that live in its root."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if (folder / "root").samefile(self.root):
                    found[int(folder.name)] = (folder / "comm").read_text().strip()
            except OSError:
                pass
        return found

    def leftovers(self):
        return list((self.root / "tmp").iterdir())

    def stop(self):
        self.process.terminate()
        self.process.wait()
