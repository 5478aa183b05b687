"""A file for h5py to read, which refuses the damage that would make the HDF5 library loop for ever."""

import io
import struct
from typing import Any

_HEAP = b"GCOL\x01"
_HEADER = struct.Struct("<H6xQ")


class CheckedStream(io.BufferedReader):
    """Checks each global heap, where HDF5 keeps text of variable length, as the library comes to it."""

    def readinto(self, buffer: Any, /) -> int:
        count = super().readinto(buffer)
        if memoryview(buffer)[: len(_HEAP)] == _HEAP:
            after = self.tell()
            self._check_heap(after - count)
            self.seek(after)
        return count

    def _check_heap(self, start: int) -> None:
        place, end = start + _HEADER.size, start + self._header(start)[1]
        while place + _HEADER.size <= end:
            number, size = self._header(place)
            # Object 0 is the free space, whose size counts its header.
            step = _HEADER.size + 8 * -(-size // 8) if number else size
            if not 0 < step <= end - place:
                raise ValueError("its heap of names is broken")
            place += step

    def _header(self, place: int) -> tuple[int, ...]:
        self.seek(place)
        return _HEADER.unpack(self.read(_HEADER.size))
