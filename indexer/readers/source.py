"""One input file, however it arrived: on disk, compressed, inside an archive or in memory."""

import gzip
import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any, TypeVar

import chardet

from core import limits
from core.errors import BadInput, TooLarge
from core.records.base import Kind, Problem

T = TypeVar("T")

HEAD_BYTES = limits.MIB
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
# What reading raises for a missing, truncated or corrupt file or archive.
READ_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    OverflowError,
    NotImplementedError,
    zlib.error,
    zipfile.BadZipFile,
)

_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# bzip2, xz, Zstandard, 7-Zip, RAR and tar
_OTHER_ARCHIVE = re.compile(
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar(\0|  \0)"
)


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about the input, to settle doubt."""

    kind: Kind | None = None
    input_format: str | None = None
    source: str | None = None
    day_first: bool | None = None
    timezone: str | None = None  # of times that name no zone; UTC if unset
    columns: dict[str, str] = field(default_factory=dict)  # our field name -> the file's column


def column_map(pairs: Iterable[str]) -> dict[str, str]:
    """`ReadOptions.columns` from FIELD=COLUMN pairs."""
    split = [pair.partition("=") for pair in pairs]
    if not all(name and column for name, _, column in split):
        raise BadInput("A column is mapped as FIELD=COLUMN, such as text=Body.")
    return {name.strip().lower(): column for name, _, column in split}


@dataclass
class Source:
    name: str  # as errors show it
    open: Callable[[], IO[bytes]]  # each call starts at the first byte
    size: int  # as stored, before any decompression
    options: ReadOptions = field(default_factory=ReadOptions)
    path: Path | None = None  # only for a file that the user named on this machine
    in_folder: bool = False  # found by walking a folder, so its neighbours are read too
    unpacks_to: float | None = None  # its share of the bytes that the archive around it may expand to
    _parsed: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_bytes(cls, name: str, content: bytes, options: ReadOptions | None = None) -> "Source":
        return cls(name, partial(io.BytesIO, content), len(content), options or ReadOptions())

    @classmethod
    def from_path(cls, path: Path, options: ReadOptions) -> "Source":
        return cls(_shown(path), lambda: path.open("rb"), path.stat().st_size, options, path)

    @property
    def suffix(self) -> str:
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return PurePath(self.name.removesuffix(".gz")).stem

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        found = chardet.detect(
            self.head, max_bytes=HEAD_BYTES, include_encodings=ENCODINGS, no_match_encoding="utf-8"
        )
        return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])

    @cached_property
    def head_text(self) -> str:
        return io.TextIOWrapper(io.BytesIO(self.head), self.encoding, "replace").read()

    def cached(self, parse: Callable[["Source"], T]) -> T:
        """`parse(self)`, run once however many readers look at this file."""
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return self._parsed[parse]

    def read_bytes(self) -> bytes:
        with self.open() as stream:
            content = stream.read(limits.DOCUMENT_BYTES + 1)
        if len(content) > limits.DOCUMENT_BYTES:
            raise TooLarge(
                f"This format is read whole, up to {limits.DOCUMENT_BYTES // limits.MIB} MiB. Split the file."
            )
        return content

    def open_text(self) -> IO[str]:
        return io.TextIOWrapper(self.open(), self.encoding, "replace")

    def read_text(self) -> str:
        return io.TextIOWrapper(io.BytesIO(self.read_bytes()), self.encoding, "replace").read()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines, each with its newline."""
        with self.open_text() as stream:
            for number, line in enumerate(iter(partial(stream.readline, limits.LINE_CHARACTERS), ""), 1):
                if len(line) == limits.LINE_CHARACTERS:
                    raise TooLarge(f"A line may hold {limits.LINE_CHARACTERS:,} characters.", number)
                yield number, line

    def problem(self, line: int | None, message: str) -> Problem:
        return Problem(self.name, line, message)


def sources_at(path: Path, options: ReadOptions) -> Iterator[Source | Problem]:
    """The file at `path`, or the files below it, leaving out hidden ones."""
    files = [path]
    if path.is_dir():
        files = sorted(f for f in path.rglob("*") if f.is_file() and not _hidden(f.relative_to(path)))
    for file in files:
        try:
            if file.is_fifo() or file.is_char_device():  # a first look would use up its first lines
                yield Problem(_shown(file), None, "A pipe can be read only as standard input: name it as -.")
            else:
                yield replace(Source.from_path(file, options), in_folder=file != path)
        except OSError as error:
            yield Problem(_shown(file), None, f"{error.strerror}.")


def unpack(source: Source, depth: int = 0) -> Iterator[Source | Problem]:
    """The files inside a gzip or zip file, or else the file itself."""
    try:
        if depth > limits.ARCHIVE_NESTING:
            raise TooLarge(f"Archives may be nested {limits.ARCHIVE_NESTING} deep.")
        if source.head.startswith(b"\x1f\x8b"):
            yield from unpack(replace(source, open=partial(_gunzip, source)), depth + 1)
        elif source.head.startswith(b"PK\x03\x04"):
            yield from _unzip(source, depth)
        elif _OTHER_ARCHIVE.match(source.head):
            raise BadInput("Only gzip and zip files are unpacked. Unpack this archive first.")
        else:
            yield source
    except BadInput as error:
        yield source.problem(None, error.message)
    except READ_ERRORS as error:
        yield source.problem(None, f"The file can't be read: {error}")


def _hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in path.parts)


def _shown(path: Path) -> str:
    return os.fsencode(path).decode("utf-8", "replace")


def _allowance(source: Source) -> float:
    return source.unpacks_to or max(limits.EXPANSION_FREE_BYTES, source.size * limits.EXPANSION_RATIO)


def _check_expansion(expanded: int, allowance: float) -> None:
    if expanded > allowance:
        raise TooLarge(f"The archive expands more than {limits.EXPANSION_RATIO} times. Unpack it first.")


class _Gunzipped(io.RawIOBase):
    """A gzip stream that stops at the expansion limit: its header gives no size to trust."""

    def __init__(self, source: Source) -> None:
        self._allowance = _allowance(source)
        self._packed = source.open()
        self._stream = gzip.GzipFile(fileobj=self._packed, mode="rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto1(buffer)
        _check_expansion(self._stream.tell(), self._allowance)
        return count

    def close(self) -> None:
        self._packed.close()
        super().close()


def _gunzip(source: Source) -> IO[bytes]:
    return io.BufferedReader(_Gunzipped(source), 2**16)


def _unzip(source: Source, depth: int) -> Iterator[Source | Problem]:
    with source.open() as stream:
        archive = zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(source.read_bytes()))
        members = [member for member in archive.infolist() if not member.is_dir()]
        if len(members) > limits.ARCHIVE_MEMBERS:
            raise TooLarge(f"An archive may hold {limits.ARCHIVE_MEMBERS:,} files.")
        _check_expansion(sum(member.file_size for member in members), _allowance(source))
        # The other methods are unpacked in one go, whatever size the archive claims.
        if any(member.compress_type not in _ZIP_METHODS and not member.flag_bits & 1 for member in members):
            raise BadInput("This zip file uses an unusual kind of compression. Unpack it first.")
        if "[Content_Types].xml" in archive.namelist():  # a Word or Excel file, not a folder
            yield source
            return
        share = _allowance(source) / (1 + sum(member.compress_size for member in members))
        for member in members:
            name = f"{source.name}/{member.filename}"
            if _hidden(PurePath(member.filename)):
                continue
            if member.flag_bits & 1:
                yield Problem(name, None, "The file is protected by a password. Unpack it first.")
                continue
            inner = Source(name, partial(archive.open, member), member.compress_size, source.options)
            yield from unpack(replace(inner, unpacks_to=share * (1 + inner.size)), depth + 1)
