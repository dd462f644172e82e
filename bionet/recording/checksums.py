"""Checksums of a recording's bytes, which are verified before HDF5 sees those bytes.

They follow the end of the HDF5 data, where HDF5 readers do not look. A file has them if it is
longer than its superblock says. Damage cannot hide that, since HDF5 verifies the superblock, and
a program that edits the file through HDF5 cuts them off, so they are never out of date.
"""

import io
import os
import struct
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any, Literal

BLOCK = 32_768
"""Each block of this many bytes has a CRC-32."""
_SUPERBLOCK = b"\x89HDF\r\n\x1a\n\x02\x08\x08"
"""The signature of HDF5, version 2 of the superblock, and addresses and lengths of 8 bytes."""
_TEXT_HEAP = b"GCOL\x01\0\0\0"

Keep = Literal["open", "closed", "in memory"]


class DamageError(Exception):
    """The bytes are not those that were written."""


class ChangedError(Exception):
    """The file is no longer the one that was opened."""


def append_checksums(file: IO[bytes]) -> None:
    """Append the checksums to an HDF5 file that HDF5 has closed."""
    file.seek(0)
    sums = [zlib.crc32(block) for block in iter(lambda: file.read(BLOCK), b"")]
    file.write(struct.pack(f"<{len(sums)}I", *sums))


class CheckedFile(io.RawIOBase):
    """A file for h5py to read. Between reads it is kept open, closed, or whole in memory."""

    _file: IO[bytes] | None = None

    def __init__(self, path: Path, keep: Keep) -> None:
        self.path, self._position = path, 0
        self._copy = path.read_bytes() if keep == "in memory" else None
        if keep == "open":
            self._file = path.open("rb")
        self._opened_as = self._stamp()
        self._size, self._sums = self._opened_as[0], b""
        start = self._fetch(0, 36)
        end = int.from_bytes(start[28:], "little")
        if start.startswith(_SUPERBLOCK) and end < self._size:
            length = 4 * -(-end // BLOCK)
            self._size, self._sums = end, self._fetch(end, length)
            if not length or len(self._sums) < length:
                raise DamageError(f"{path.name} is cut short")

    @property
    def has_checksums(self) -> bool:
        return bool(self._sums)

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, stop = self._position, self._position + len(buffer)
        if stop > self._size:
            raise DamageError(f"{self.path.name} is cut short")
        read = self._read_checked if self.has_checksums else self._read_unchecked
        memoryview(buffer).cast("B")[:] = read(start, stop)
        self._position = stop
        return stop - start

    def _read_checked(self, start: int, stop: int) -> memoryview:
        first, last = start - start % BLOCK, min(stop + -stop % BLOCK, self._size)
        data = memoryview(self._fetch(first, last - first))
        for place in range(first, last, BLOCK):
            (expected,) = struct.unpack_from("<I", self._sums, place // BLOCK * 4)
            if zlib.crc32(data[place - first : place - first + BLOCK]) != expected:
                self._check_unchanged()
                raise DamageError(f"{self.path.name} fails its checksum from byte {place:,}")
        return data[start - first : stop - first]

    def _read_unchecked(self, start: int, stop: int) -> bytes:
        data = self._fetch(start, stop - start)
        self._check_unchanged()
        if data.startswith(_TEXT_HEAP):
            size = int.from_bytes(data[8:16], "little")
            if start + size > self._size or not _is_whole_heap(self._fetch(start, size)):
                raise DamageError(f"{self.path.name} has broken text from byte {start:,}")
        return data

    def _fetch(self, start: int, count: int) -> bytes:
        if self._copy is not None:
            return self._copy[start : start + count]
        if self._file and hasattr(os, "pread") and count < 2**30:
            # Forked processes share a file's position, which this call does not use.
            return os.pread(self._file.fileno(), count, start)
        try:
            with nullcontext(self._file) if self._file else self.path.open("rb") as file:
                file.seek(start)
                return file.read(count)
        except FileNotFoundError:
            raise ChangedError from None

    def _stamp(self) -> tuple[int, int]:
        if self._copy is not None:
            return len(self._copy), 0
        found = os.fstat(self._file.fileno()) if self._file else self.path.stat()
        return found.st_size, found.st_mtime_ns

    def _check_unchanged(self) -> None:
        if self._stamp() != self._opened_as:
            raise ChangedError


def _is_whole_heap(heap: bytes) -> bool:
    """Whether the entries of a global heap fill it. HDF5 loops for ever on some that do not."""
    place = 16
    while place + 16 <= len(heap):
        number, size = struct.unpack_from("<H6xQ", heap, place)
        if number == 0:  # the free space, which comes last
            return bool(place + size == len(heap))
        place += 16 + size + -size % 8
    return place <= len(heap)
