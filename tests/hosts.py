"""Two test hosts, made of namespaces: each has its own name, network, pids, clock and folder for
Attune's libraries. They are joined to each other and to nothing else."""

import subprocess
import sys

import pytest
from harness import need, run

ADDRESSES = {"east": "10.77.0.1", "west": "10.77.0.2"}
# Only the login knows these, so that the launcher does not take east for its own host.
ALIASES = {"east": "10.77.0.101", "west": "10.77.0.102"}
CLOCK_SHIFTS_S = {"east": 1000, "west": 5000}

# Stands for ssh: [OPTION]... HOST COMMAND... Each login begins a pid namespace, so pids repeat.
LOGIN = """#!{python} -S
import os, sys
words = sys.argv[1:]
while words[0].startswith("-"):
    del words[0]
holder, shift = {hosts!r}[words[0]]
os.execve({nsenter!r}, [
    "nsenter", "-t", holder, "--net", "--uts", "--mount", "unshare", "--pid", "--fork",
    "--kill-child", "--mount-proc", *shift, "sh", "-c", " ".join(words[1:]),
], {{"PATH": os.environ["PATH"], "HOME": "/"}})
"""


class Hosts:
    def __init__(self, directory):
        need("unshare", "nsenter", "ip")
        if run("unshare", "--net", "--uts", "--pid", "-f", "true", check=False).returncode:
            pytest.skip("needs the right to make network, UTS and pid namespaces")
        self.has_clocks = not run("unshare", "--time", "-f", "true", check=False).returncode
        self.login = directory / "login"
        self.holders = {}

    def __enter__(self):
        for name in ADDRESSES:
            script = (
                f"hostname {name} && mkdir -p /tmp/.attune-0 && mount -t tmpfs none /tmp/.attune-0"
                " && mount -t sysfs none /sys && ip link set lo up && echo && exec cat"
            )
            self.holders[name] = subprocess.Popen(
                ["unshare", "--net", "--uts", "--mount", "sh", "-c", script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            assert self.holders[name].stdout.readline()
        link = f"ip link add wire type veth peer name wire netns {self.holders['west'].pid}"
        if run(*self.on("east"), *link.split(), check=False).returncode:
            self.__exit__()
            pytest.skip("needs veth devices")
        hosts = {}
        for name, address in ADDRESSES.items():
            script = f"ip address add {address}/24 dev wire && ip link set wire up"
            run(*self.on(name), "sh", "-c", script)
            shift = ["--time", f"--monotonic={CLOCK_SHIFTS_S[name]}"] if self.has_clocks else []
            hosts[ALIASES[name]] = str(self.holders[name].pid), shift
        for name in ADDRESSES:  # UCX takes no device whose link the kernel has yet to announce
            script = "until ip link show wire | grep -q 'state UP'; do sleep 0.05; done"
            run(*self.on(name), "sh", "-c", script)
        nsenter = run("which", "nsenter").stdout.strip()
        self.login.write_text(LOGIN.format(python=sys.executable, hosts=hosts, nsenter=nsenter))
        self.login.chmod(0o755)
        return self

    def __exit__(self, *_):
        for holder in self.holders.values():
            holder.communicate()

    def on(self, name):
        """What runs a command on that host."""
        holder = self.holders[name].pid
        return ["nsenter", "-t", holder, "--net", "--uts", "--mount", f"--wd={self.login.parent}"]

    def mpiexec(self):
        """MPICH's launcher, for one rank on each host. It is to be run on east."""
        return [
            *("mpiexec.mpich", "-launcher", "ssh", "-launcher-exec", self.login),
            *("-iface", "wire", "-localhost", ADDRESSES["east"], "-genv", "UCX_TLS", "tcp,self"),
            *("-genv", "UCX_NET_DEVICES", "wire"),
            *("-hosts", ",".join(ALIASES.values()), "-n", "2"),
        ]
