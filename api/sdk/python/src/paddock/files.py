"""The files in a sandbox. A relative path starts at its working folder."""

from __future__ import annotations

import builtins
import io
import os
from itertools import chain
from typing import Iterable, Iterator

from . import pb
from .api import Api
from .errors import FailedPreconditionError, NotFoundError, ResourceExhaustedError
from .options import Content, PathName, in_memory, pieces_of
from .transport import Closing, Stream
from .trees import CopyReport, Landing, in_parts, local_failures, name_of, read_tree

WRITE_BYTES = 4 << 20
PIECE_BYTES = 1 << 20
LIST_MAX = 1_000_000


class Pieces(Closing):
    """A file's bytes, as they come."""

    def __init__(self, call: Stream[pb.TreePart], path: PathName) -> None:
        self._call, self._path = call, path

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        items = next(self._call).items
        if any(item.type == "folder" for item in items):
            self.close()
            raise FailedPreconditionError(f"{self._path} is a folder; list() or download() it")
        return b"".join([item.data for item in items])

    def close(self) -> None:
        self._call.close()


class Files:
    def __init__(self, api: Api, sandbox: str, user: str = "") -> None:
        self._api, self._sandbox, self._user = api, sandbox, user

    def as_user(self, user: str) -> Files:
        """The same files with another user's rights."""
        return Files(self._api, self._sandbox, user)

    def stream(self, path: PathName, *, offset: int = 0, length: int = 0) -> Pieces:
        """Reads a file of any size, a piece at a time. A `length` of 0 means all the rest."""
        call = self._api.download_files(
            sandbox=self._sandbox, path=os.fspath(path), user=self._user, offset=offset,
            length=length)
        return Pieces(call, path)

    def read(
        self, path: PathName, *, offset: int = 0, length: int = 0, max_bytes: int = 1 << 30
    ) -> bytes:
        # Unlike a join, this never holds the bytes twice.
        kept = io.BytesIO()
        with self.stream(path, offset=offset, length=length) as pieces:
            for piece in pieces:
                kept.write(piece)
                if kept.tell() > max_bytes:
                    raise ResourceExhaustedError(
                        f"{path} is over {max_bytes} bytes; raise max_bytes, or stream() it")
        return kept.getvalue()

    def read_text(self, path: PathName, encoding: str = "utf-8", errors: str = "strict") -> str:
        return self.read(path).decode(encoding, errors)

    def write(
        self, path: PathName, content: Content, *, append: bool = False, mode: int | None = None
    ) -> None:
        """Replaces a file in one step, or adds to its end. Makes the folders that lead to it."""
        view = in_memory(content)
        if view is not None and len(view) <= WRITE_BYTES:
            self._write_piece(path, view, append, mode)
        elif append:
            self._write_piece(path, memoryview(b""), append, mode)
            for piece in pieces_of(content if view is None else view, WRITE_BYTES):
                self._write_piece(path, piece, append, mode)
        else:
            self._replace(path, content if view is None else view, mode)

    def _write_piece(self, path: PathName, data: bytes, append: bool, mode: int | None) -> None:
        self._api.write_file(
            sandbox=self._sandbox, path=os.fspath(path), user=self._user, data=data,
            append=append, mode=mode)

    def _replace(self, path: PathName, content: Content, mode: int | None) -> None:
        head = pb.TreeItem(type="file", mode=mode, more=True)
        pieces = ([pb.TreeItem(data=it, more=True)] for it in pieces_of(content, PIECE_BYTES))
        self._send(path, "", chain([[head]], pieces, [[pb.TreeItem()]]))

    def _send(self, path: PathName, name: str, parts: Iterable[builtins.list[pb.TreeItem]]) -> str:
        with self._api.upload_files(
            sandbox=self._sandbox, path=os.fspath(path), user=self._user, name=name
        ) as call:
            top = next(call).path
            for items in parts:
                if not call.send(pb.UploadFilesRequest(items=items)):
                    break
            call.end()
            for _ in call:
                pass
        return top

    def stat(self, path: PathName, *, follow: bool = False) -> pb.FileInfo:
        return self._api.stat_file(
            sandbox=self._sandbox, path=os.fspath(path), user=self._user, follow=follow)

    def exists(self, path: PathName) -> bool:
        try:
            self.stat(path)
        except (NotFoundError, FailedPreconditionError):
            # The fault may be the sandbox's, and not the path's.
            self.stat("/")
            return False
        return True

    def list(self, path: PathName = ".") -> builtins.list[pb.FileInfo]:
        """What a folder holds, by name."""
        files, token = [], ""
        for _ in range(LIST_MAX // 100):
            page = self._api.list_files(
                sandbox=self._sandbox, path=os.fspath(path), user=self._user, page_token=token)
            files += page.files
            if not (token := page.next_page_token):
                return sorted(files, key=lambda file: file.name)
            if len(files) >= LIST_MAX:
                break
        raise ResourceExhaustedError(f"{path} holds too much; page through api.list_files()")

    def mkdir(self, path: PathName) -> pb.FileInfo:
        """Makes a folder and those that lead to it. It may exist already."""
        return self._api.make_folder(sandbox=self._sandbox, path=os.fspath(path), user=self._user)

    def move(self, path: PathName, destination: PathName, *, replace: bool = False) -> pb.FileInfo:
        return self._api.move_file(
            sandbox=self._sandbox, path=os.fspath(path), user=self._user,
            destination=os.fspath(destination), replace=replace)

    def remove(self, path: PathName, *, recursive: bool = False) -> pb.FileInfo:
        return self._api.remove_file(
            sandbox=self._sandbox, path=os.fspath(path), user=self._user, recursive=recursive)

    def watch(self, path: PathName = ".", *, recursive: bool = False) -> Stream[pb.FileEvent]:
        """Gives every change from when it returns."""
        call = self._api.watch_files(
            sandbox=self._sandbox, path=os.fspath(path), user=self._user, recursive=recursive)
        next(call)
        return call

    def upload(self, source: PathName, destination: PathName = ".") -> CopyReport:
        """Copies a local file or tree in, by the rules of `paddock cp`."""
        source, report = os.fspath(source), CopyReport()
        with local_failures():
            parts = in_parts(read_tree(source, report))
            report.path = self._send(destination, name_of(source), parts)
        return report

    def download(
        self, source: PathName, destination: PathName = ".", *, max_bytes: int | None = None
    ) -> CopyReport:
        """Copies a file or tree out. Nothing lands outside `destination`."""
        source = os.fspath(source)
        call = self._api.download_files(sandbox=self._sandbox, path=source, user=self._user)
        with call, local_failures():
            landing = Landing((item for part in call for item in part.items), max_bytes)
            report = landing.write(os.fspath(destination), name_of(source))
        return report
