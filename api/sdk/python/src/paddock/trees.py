"""Local files as the items of an upload, and the items of a download as local files."""

from __future__ import annotations

import os
import re
import stat
import unicodedata
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Iterable, Iterator

from . import pb
from .errors import PaddockError, ResourceExhaustedError, TransferError

PIECE_BYTES = 1 << 20
ENTRIES_MAX = 1_000_000
# Every spelling that some file system takes for `.git`, once it is in capitals.
GIT = re.compile(r"(^|[/\\])(\.GIT|GIT~1)[. ]*($|[/\\:])")
UNSEEN = ("Cf", "Mn", "Me")


@dataclass
class CopyReport:
    path: str = ""
    files: int = 0
    bytes: int = 0
    # Devices, pipes and sockets; and on the way out, each `.git`.
    skipped: int = 0


def name_of(path: str) -> str:
    """What a source is called in a folder. Empty if what it holds is meant, as by `DIR/.`."""
    name = os.path.basename(path.rstrip("/"))
    return "" if name in (".", "..") else name


@contextmanager
def local_failures() -> Iterator[None]:
    try:
        yield
    except PaddockError:
        raise
    except (OSError, ValueError) as error:
        raise TransferError(f"cannot copy: {error}") from error


def read_tree(source: str, report: CopyReport) -> Iterator[pb.TreeItem]:
    """Follows `source` if it is a link, and no link below it."""
    pending = [(os.fsencode(source), b"")]
    while pending:
        local, path = pending.pop()
        found = os.stat(local, follow_symlinks=not path)
        mode = found.st_mode & 0o777
        if stat.S_ISDIR(found.st_mode):
            yield pb.TreeItem(path=path, type="folder", mode=mode)
            pending += [(local + b"/" + it, os.path.join(path, it)) for it in os.listdir(local)]
        elif stat.S_ISLNK(found.st_mode):
            report.files += 1
            yield pb.TreeItem(path=path, type="link", data=os.readlink(local))
        elif stat.S_ISREG(found.st_mode):
            report.files += 1
            item = pb.TreeItem(path=path, type="file", mode=mode, modified_nanos=found.st_mtime_ns)
            with open(local, "rb") as file:
                while True:
                    item.data = file.read(PIECE_BYTES)
                    item.more = len(item.data) == PIECE_BYTES
                    report.bytes += len(item.data)
                    yield item
                    if not item.more:
                        break
                    item = pb.TreeItem()
        elif path:
            report.skipped += 1
        else:
            raise TransferError(f"{source} is a device or a pipe; open it, and write() that")


def in_parts(items: Iterable[pb.TreeItem]) -> Iterator[list[pb.TreeItem]]:
    """Small files share a message."""
    part, size = [], 0
    for item in items:
        part.append(item)
        size += len(item.path) + len(item.data) + 64
        if size >= PIECE_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


def _in_git(path: bytes) -> bool:
    text = path.decode(errors="replace")
    if not text.isascii():
        text = "".join(it for it in text if unicodedata.category(it) not in UNSEEN)
    return bool(GIT.search(text.upper()))


class Landing:
    """Writes a download, whose every item is hostile."""

    def __init__(self, items: Iterator[pb.TreeItem], max_bytes: int | None) -> None:
        self._items, self._max_bytes = items, max_bytes
        self._report = CopyReport()

    def write(self, destination: str, name: str) -> CopyReport:
        within = name and (destination.endswith("/") or os.path.isdir(destination))
        top = self._report.path = os.path.join(destination, name) if within else destination
        head = next(self._items, pb.TreeItem())
        is_file = head.type == "file" and name
        if head.path or not (is_file or head.type == "folder"):
            raise TransferError("the sandbox sent neither a file nor a folder")
        # An earlier download may have left the link there.
        if (within or is_file) and os.path.islink(top):
            raise TransferError(f"{top} is a link; remove it, or name another destination")
        if not is_file:
            os.makedirs(top, exist_ok=True)
            self._fill(os.fsencode(os.path.realpath(top)))
        elif os.path.exists(top) and not os.path.isfile(top):
            raise TransferError(f"{top} is not a file; name another destination")
        else:
            os.makedirs(os.path.dirname(top) or ".", exist_ok=True)
            self._put(os.fsencode(top), head)
            # The call's status follows, and frees its connection.
            next(self._items, None)
        return self._report

    def _fill(self, top: bytes) -> None:
        # Each is known to be no link, and stays so, because a rename cannot replace a folder.
        folders = {b""}
        for count, item in enumerate(self._items):
            if count == ENTRIES_MAX:
                raise ResourceExhaustedError(f"the folder has over {count} entries; copy parts")
            parent, _, name = (b"/" + item.path).rpartition(b"/")
            if item.type == "other" or _in_git(item.path):
                self._report.skipped += not _in_git(parent)
                for _piece in self._data(item):
                    pass
                continue
            known = item.type in ("file", "link", "folder") and parent in folders
            if not known or name in (b"", b".", b".."):
                raise TransferError(f"the sandbox sent {item.path[:200]!r} out of its place")
            target = os.path.join(top, item.path)
            if item.type != "folder":
                self._put(target, item)
                continue
            with suppress(FileExistsError):
                os.mkdir(target, (item.mode or 0o755) & 0o777 | 0o700)
            if not stat.S_ISDIR(os.lstat(target).st_mode):
                raise TransferError(f"{os.fsdecode(target)!r} is in a folder's way; remove it")
            folders.add(b"/" + item.path)

    def _data(self, item: pb.TreeItem | None) -> Iterator[bytes]:
        while item:
            self._report.bytes += len(item.data)
            if self._max_bytes is not None and self._report.bytes > self._max_bytes:
                raise ResourceExhaustedError(f"the download is over its {self._max_bytes} bytes")
            yield item.data
            if not item.more:
                return
            item = next(self._items, None)
            if item and (item.type != "unspecified" or item.path):
                break
        raise TransferError("the sandbox sent only part of a file")

    def _put(self, target: bytes, item: pb.TreeItem) -> None:
        """It appears whole, and replaces a link that is there."""
        draft = os.path.join(os.path.dirname(target), b".paddock-" + os.urandom(8).hex().encode())
        mode = 0o644 if item.mode is None else item.mode & 0o777
        try:
            if item.type == "link":
                os.symlink(item.data, draft)
            else:
                with open(draft, "xb", opener=lambda at, flags: os.open(at, flags, mode)) as file:
                    file.writelines(self._data(item))
                if item.modified_nanos:
                    os.utime(draft, ns=(item.modified_nanos, item.modified_nanos))
            os.replace(draft, target)
        except BaseException:
            with suppress(OSError):
                os.unlink(draft)
            raise
        self._report.files += 1
