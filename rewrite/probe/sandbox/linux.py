"""The Linux system calls behind confinement. None needs privileges."""

from __future__ import absolute_import

import ctypes
import os
import re
import socket
import struct

MYPY = False
if MYPY:
    from collections.abc import Iterator
    from typing import Any

_NEW_MOUNTS, _NEW_USER, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x10000000, 0x20000000, 0x40000000
_RECURSIVE_PRIVATE = 0x4000 | 0x40000
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE, _CONNECT = 0x2, 0x1FF0, 0x2000, 0x4000, 0x2
_SET_DEATH_SIGNAL, _SET_SUBREAPER, _NO_NEW_PRIVILEGES, _SIGKILL = 1, 36, 38, 9
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_SET_SECCOMP, _FILTER, _ALLOW, _PRETEND = 22, 2, 0x7FFF0000, 0x50000
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
# The families of chmod, chown, utime, setxattr and removexattr.
_METADATA_CALLS = {
    "x86_64": (90, 91, 268, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 197, 198, 199),
    "aarch64": (52, 53, 54, 55, 88, 5, 6, 7, 14, 15, 16),
}  # type: dict[str, tuple[int, ...]]
_NEWER_METADATA_CALLS = (452, 463, 466)
_O_PATH = 0o10000000
_LEFT_READ_ONLY = (
    "/proc",
    "/sys",
    "/dev",
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc",
    "/boot",
)
_LAYERS = "/dev/shm/.reusefix"


def _call(name, *arguments):
    # type: (str, *Any) -> int
    def convert(value):
        # type: (Any) -> Any
        if isinstance(value, int):
            return ctypes.c_long(value)
        is_text = value is not None and not isinstance(value, bytes)
        return os.fsencode(value) if is_text else value

    result = getattr(ctypes.CDLL(None, use_errno=True), name)(*map(convert, arguments))  # type: int
    if result < 0:
        raise OSError(ctypes.get_errno(), name + ": " + os.strerror(ctypes.get_errno()))
    return result


def end_with_parent():
    # type: () -> None
    """Also adopts orphans, so that the tool finds every process of the build below it."""
    _call("prctl", _SET_DEATH_SIGNAL, _SIGKILL, 0, 0, 0)
    _call("prctl", _SET_SUBREAPER, 1, 0, 0, 0)


def overlay_everything(root, network):
    # type: (str, bool) -> None
    """Make every mount read-only, and lay a throwaway layer over the folders that hold data."""
    _unshare(_NEW_MOUNTS | _NEW_PIDS | (0 if network else _NEW_NETWORK))
    _call("mount", None, "/", None, _RECURSIVE_PRIVATE, None)
    attributes = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
    _call("syscall", _MOUNT_SETATTR, _AT_CWD, "/", _AT_RECURSIVE, attributes, len(attributes))
    with open("/proc/self/mountinfo") as table:
        escaped = [line.split()[4] for line in table]
    mounts = [re.sub(r"\\(\d{3})", lambda m: chr(int(m.group(1), 8)), point) for point in escaped]
    # The project gets a layer of its own: a folder that another user owns cannot be copied up.
    own = list(_without_mounts(root, mounts))
    folders = [(f, os.open(f, _O_PATH)) for f in list(_without_mounts("/", mounts)) + own]
    _call("mount", "tmpfs", "/dev/shm", "tmpfs", 0, None)
    for number, (folder, handle) in enumerate(folders):
        upper, work = ("{}/{}/{}".format(_LAYERS, number, part) for part in ("upper", "work"))
        os.makedirs(upper)
        os.makedirs(work)
        options = "lowerdir=/proc/self/fd/{},upperdir={},workdir={}".format(handle, upper, work)
        try:
            if not os.path.isdir(folder):
                os.makedirs(folder)
            _call("mount", "overlay", folder, "overlay", 0, options + ",userxattr")
        except OSError:
            if folder in own:
                raise
        os.close(handle)
    if not network:
        _raise_loopback()
    child = os.fork()  # the first process of the new namespace takes all others with it
    if child:
        os._exit(os.waitpid(child, 0)[1] and 1)
    end_with_parent()


def _unshare(kinds):
    # type: (int) -> None
    user, group = os.geteuid(), os.getegid()
    try:
        _call("unshare", kinds)
    except OSError:
        _call("unshare", kinds | _NEW_USER)
        maps = (("setgroups", "deny"), ("uid_map", "{0} {0} 1".format(user)))
        for name, content in maps + (("gid_map", "{0} {0} 1".format(group)),):
            with open("/proc/self/" + name, "w") as stream:
                stream.write(content)


def _without_mounts(folder, mounts):
    # type: (str, list[str]) -> Iterator[str]
    """The largest folders under `folder` that hold no mount point, which an overlay would hide."""
    if folder in _LEFT_READ_ONLY or os.path.islink(folder) or not os.path.isdir(folder):
        return
    if not any(m != folder and m.startswith(folder.rstrip("/") + "/") for m in mounts):
        yield folder
    elif os.access(folder, os.R_OK):
        for name in sorted(os.listdir(folder)):
            for inner in _without_mounts(os.path.join(folder, name), mounts):
                yield inner


def _raise_loopback():
    # type: () -> None
    import fcntl

    handle = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    handle.close()


def allow_writes_only_in(folder, network):
    # type: (str, bool) -> None
    version = _call("syscall", _CREATE_RULESET, None, 0, 1)
    if version < 3:
        raise OSError("this Landlock cannot keep a file from being truncated")
    writes = _WRITE_FILE | _REMOVE_AND_MAKE | _REFER | _TRUNCATE
    handled = struct.pack("2Q", writes, 0 if network or version < 4 else _CONNECT)
    rules = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, access in ((folder, writes), (os.devnull, _WRITE_FILE | _TRUNCATE)):
        _call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", access, os.open(path, _O_PATH)), 0)
    _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, rules, 0)
    _ignore_changes_of_metadata()


def _ignore_changes_of_metadata():
    # type: () -> None
    """Landlock does not cover modes, owners, times and attributes. These calls do nothing."""
    if os.uname()[4] not in _METADATA_CALLS or struct.calcsize("P") != 8:
        raise OSError("the system calls of this processor are not known")
    calls = _METADATA_CALLS[os.uname()[4]] + _NEWER_METADATA_CALLS
    steps = [(_LOAD, 0, 0, 0)]
    steps += [(_JUMP_IF_EQUAL, len(calls) - n, 0, call) for n, call in enumerate(calls)]
    steps += [(_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _PRETEND)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    _call("prctl", _SET_SECCOMP, _FILTER, program, 0, 0)
