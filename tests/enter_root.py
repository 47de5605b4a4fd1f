"""enter_root.py ROOT UID FOLDER COMMAND...: runs the command in that root, as that user.

It takes root. The mounts are the command's own, so none is left behind. The root needs no shell,
and unlike in a plain chroot, the command may make user namespaces.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys

CLONE_NEWNS = 0x20000
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
CERTIFICATES = "/etc/ssl/host.pem"  # those that the host trusts, for npm behind a proxy


def mount(*arguments):
    subprocess.run(["mount", "--no-mtab", *arguments], check=True)


def main(root, user, folder, *command):
    root = os.path.realpath(root)
    if ctypes.CDLL(None).unshare(CLONE_NEWNS) != 0:
        sys.exit("cannot make a mount namespace: run this as root")
    mount("--make-rprivate", "/")
    mount("--rbind", root, root)
    for name in "/dev", "/proc", "/sys":
        mount("--rbind", name, root + name)
    os.chdir(root)
    mount("--move", root, "/")
    os.chroot(".")
    os.setgroups([])
    os.setgid(int(user))
    os.setuid(int(user))
    os.chdir(folder)
    accounts = (line.split(":") for line in open("/etc/passwd"))
    home = next(fields[5] for fields in accounts if fields[2] == user)
    variables = {"PATH": PATH, "HOME": home, "LANG": "C.UTF-8", "TERM": os.getenv("TERM", "dumb")}
    if os.path.exists(CERTIFICATES):
        variables["NODE_EXTRA_CA_CERTS"] = CERTIFICATES
    for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    os.execve(shutil.which(command[0], path=PATH) or command[0], command, variables)


if __name__ == "__main__":
    main(*sys.argv[1:])
