"""A .npz file that is written a few rows at a time, so that it need not fit in memory."""

import io
import shutil
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from isal import isal_zlib

from checkers_env.engine.records import Array

_LEVEL, _RAW_DEFLATE = 1, -isal_zlib.MAX_WBITS


class _Column:
    """An array that is deflated once, as its rows arrive."""

    def __init__(self, spool: IO[bytes], first_rows: Array) -> None:
        self._spool, self._no_rows = spool, first_rows[:0].copy()
        self._deflate = isal_zlib.compressobj(_LEVEL, wbits=_RAW_DEFLATE)
        self._crc = self._bytes = 0

    def append(self, rows: Array) -> None:
        data = rows.ravel().view(np.uint8).data
        self._spool.write(self._deflate.compress(data))
        self._crc, self._bytes = isal_zlib.crc32(data, self._crc), self._bytes + len(data)

    def save(self, archive: zipfile.ZipFile, file: IO[bytes], name: str, rows: int) -> None:
        self._spool.write(self._deflate.flush())
        self._spool.seek(0)
        header, deflate = self._header(rows), isal_zlib.compressobj(_LEVEL, wbits=_RAW_DEFLATE)
        # `zipfile` takes no data that is deflated already. So it stores them as they are, and the
        # entry's description is corrected afterwards.
        with archive.open(info := zipfile.ZipInfo(name), "w", force_zip64=True) as entry:
            entry.write(deflate.compress(header) + deflate.flush(isal_zlib.Z_FULL_FLUSH))
            shutil.copyfileobj(self._spool, entry)
        info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, len(header) + self._bytes
        info.CRC = isal_zlib.crc32_combine(isal_zlib.crc32(header), self._crc, self._bytes)
        file.seek(info.header_offset)
        file.write(info.FileHeader(zip64=True))

    def _header(self, rows: int) -> bytes:
        facts: Any = np.lib.format.header_data_from_array_1_0(self._no_rows)
        facts["shape"] = (rows, *self._no_rows.shape[1:])
        np.lib.format.write_array_header_1_0(header := io.BytesIO(), facts)
        return header.getvalue()


class NpzWriter(ExitStack):
    """An archive takes one array after another, so until `save` each waits in a file of its own.

    Another thread compresses each batch of rows while the caller makes the next.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self.rows = folder, 0
        self._columns: dict[str, _Column] = {}
        self._spools = self.enter_context(ExitStack())  # closed once the thread has ended
        self._thread = self.enter_context(ThreadPoolExecutor(1))
        self._pending = self._thread.submit(self._compress, {})

    def append(self, rows: Mapping[str, Array]) -> None:
        """The arrays must not change afterwards."""
        self._pending.result()
        self._pending = self._thread.submit(self._compress, rows)
        self.rows += len(next(iter(rows.values())))

    def save(self, file: IO[bytes], comment: str) -> None:
        self._pending.result()
        if not file.seekable():  # in a pipe, an entry's description could not be corrected
            with TemporaryFile(dir=self._folder) as whole:
                self.save(whole, comment)
                whole.seek(0)
                shutil.copyfileobj(whole, file)
            return
        with zipfile.ZipFile(file, "w") as archive:
            archive.comment = comment.encode()
            for name, column in self._columns.items():
                column.save(archive, file, f"{name}.npy", self.rows)

    def _compress(self, rows: Mapping[str, Array]) -> None:
        for name, array in rows.items():
            if name not in self._columns:
                spool = self._spools.enter_context(TemporaryFile(dir=self._folder))  # noqa: SIM115
                self._columns[name] = _Column(spool, array)
            self._columns[name].append(array)
