"""Who may read a source, and the permissions that keep what is made from it from everyone else."""

import os
import stat
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_OWNER_ONLY = 0o600
_NEW_FILE = 0o666  # before the umask
_GROUP_READ_WRITE = stat.S_IRGRP | stat.S_IWGRP
_UMASK_LOCK = threading.Lock()  # two threads that read it at once could leave it changed


@dataclass(frozen=True)
class Restriction:
    """One thing that keeps other users from a file: its mode, a folder above it, or a password."""

    group: int | None = None  # the one group that it lets through. None if it admits the owner alone
    group_bits: int = _GROUP_READ_WRITE
    folder: Path | None = None  # if it is a folder's, in which case it guards all else in there too


Restrictions = frozenset[Restriction]
PASSWORD = frozenset({Restriction()})


def restrictions_of(path: Path) -> Restrictions:
    """Return what keeps other users from reading this file. It is empty if all may, or if there is none."""
    real = Path(os.path.realpath(path))
    found = [_restriction(real), *(_restriction(folder, is_folder=True) for folder in real.parents)]
    return frozenset(filter(None, found))


def create_file(temporary: Path, final: Path, restrictions: Iterable[Restriction]) -> BinaryIO:
    """Create a file that will be renamed to `final`, closed from the start to all who are restricted.

    If it is to replace a file, it takes that one's mode, so that a result that was made private stays so.
    """
    places = [Path(os.path.realpath(path.parent)) for path in (temporary, final)]
    binding = [
        each
        for each in restrictions
        if not (each.folder and all(place.is_relative_to(each.folder) for place in places))
    ]
    if final.is_file():
        mode = stat.S_IMODE(final.stat().st_mode)
        binding += filter(None, [_restriction(final)])
    elif binding:
        mode = _NEW_FILE & ~_umask()
    else:
        return temporary.open("xb")
    file = open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, _OWNER_ONLY))  # noqa: SIM115
    with suppress(OSError):  # some file systems have no modes
        temporary.chmod(mode & (stat.S_IRWXU | _admit_group(temporary, binding)) if binding else mode)
    return file


def _restriction(path: Path, is_folder: bool = False) -> Restriction | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # To reach a file takes only the right to search each folder above it.
    for_group, for_others = (stat.S_IXGRP, stat.S_IXOTH) if is_folder else (stat.S_IRGRP, stat.S_IROTH)
    if status.st_mode & for_group and status.st_mode & for_others:
        return None
    group = status.st_gid if status.st_mode & for_group and not _has_access_list(path) else None
    if is_folder:
        return Restriction(group, folder=path)
    return Restriction(group, status.st_mode & _GROUP_READ_WRITE)


def _admit_group(file: Path, restrictions: list[Restriction]) -> int:
    """Give the file to the group that every restriction admits, and return that group's bits, or else 0."""
    group, *others = {each.group for each in restrictions}
    if group is None or others or _has_access_list(file):
        return 0
    try:
        os.chown(file, -1, group)
    except OSError:  # the user is not in that group
        return 0
    return min(each.group_bits for each in restrictions)


def _has_access_list(path: Path) -> bool:
    """Return whether it has a POSIX access list. A mode's group bits then stand for everyone on the list."""
    with suppress(OSError):
        return hasattr(os, "listxattr") and "system.posix_acl_access" in os.listxattr(path)
    return False


def _umask() -> int:
    # It can be read only by setting it. A strict one is safe for a file that another thread makes meanwhile.
    with _UMASK_LOCK:
        os.umask(mask := os.umask(0o077))
    return mask
