"""Confine this process on Linux: its files by Landlock, and the rest by a seccomp filter."""

import ctypes
import errno
import os
import socket
from pathlib import Path
from typing import Any

NOBODY = 65534
# Ways to other processes, which neither Landlock nor the rule on sockets closes.
REFUSED = ["io_uring_setup", "add_key", "request_key", "keyctl", "inotify_add_watch", "truncate"]
REFUSED += ["shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"]
REFUSED += ["msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"]
# These report success and do nothing, so that `shutil.copy` and `subprocess` work as ever.
# Landlock does not guard a file's mode, owner or times. The numbers are calls too new for a name.
IGNORED: list[str | int] = [
    *("chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat", "setxattr", "lsetxattr", "fsetxattr"),
    *("removexattr", "lremovexattr", "fremovexattr", 452, 463, 466, 469),
    *("setsid", "setpgid"),  # all that a submission starts stays in the group that is killed
]


def confine(readable: list[str], scratch: Path, as_nobody: bool) -> None:
    """With `as_nobody`, in a container that lacks Landlock, files are guarded by their modes."""
    import landlockpy  # installed only on Linux

    version = landlockpy.abi_version()
    calls = _filter(allow_own_sockets=version >= 9)
    if version:
        _restrict_files(readable, scratch)
    elif as_nobody:
        _become_nobody(scratch)
    else:
        raise OSError("this system has no Landlock, which came with Linux 5.13")
    _drop_capabilities()
    calls.load()


def _restrict_files(readable: list[str], scratch: Path) -> None:
    from landlockpy import AccessFS, Ruleset, Scope

    read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
    everything = AccessFS(sum(AccessFS)) & ~AccessFS.MAKE_CHAR & ~AccessFS.MAKE_BLOCK
    os.open("/proc/self", os.O_PATH)  # a rule on it lasts only while it is open
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for path in map(Path, [*readable, "/proc/self"]):
            rules.allow_path(path, read_file | AccessFS.READ_DIR if path.is_dir() else read_file)
        rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE)
        rules.allow_path(scratch, everything)
        rules.restrict()


def _become_nobody(scratch: Path) -> None:
    for path in [scratch, *scratch.rglob("*")]:
        os.lchown(path, NOBODY, NOBODY)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def _drop_capabilities() -> None:
    """Root's powers, such as to load a kernel module or to read a disk by its blocks."""
    version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
    if ctypes.CDLL(None).capset(version_3, (ctypes.c_uint32 * 6)()):
        raise OSError("root's capabilities cannot be dropped")


def _filter(allow_own_sockets: bool) -> Any:
    """From its version 9 on, Landlock keeps a Unix socket from reaching outside the sandbox."""
    from pyseccomp import ALLOW, ERRNO, MASKED_EQ, NE, Arg, SyscallFilter

    refuse = ERRNO(errno.EACCES)
    rules = SyscallFilter(ALLOW)
    for call in REFUSED:
        rules.add_rule(refuse, call)
    for each in IGNORED:
        rules.add_rule(ERRNO(0), each)
    if allow_own_sockets:
        rules.add_rule(refuse, "socket", Arg(0, NE, socket.AF_UNIX))
    else:
        rules.add_rule(refuse, "socket")
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # such a pair can send to any address
            rules.add_rule(refuse, "socketpair", Arg(1, MASKED_EQ, 0xF, kind))
    rules.add_rule(refuse, "prlimit64", Arg(0, NE, 0), Arg(2, NE, 0))  # another process's limits
    # Before its version 3, Landlock lets a file be emptied by opening it for reading.
    for call, flags in (("open", 1), ("openat", 2)):
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            emptying = Arg(flags, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)
            rules.add_rule(refuse, call, emptying)
    rules.add_rule(ERRNO(errno.ENOSYS), "openat2")
    return rules
