"""The checksum at the end of a deflated stream, which ITK's readers do not compare."""

import zlib
from pathlib import Path

import numpy as np

from btrsuper.formats.image_file import damaged

CHUNK_BYTES = 2**14
GZIP_MAGIC = b"\x1f\x8b"


def check_deflated(file: Path, start: int, voxels: np.ndarray) -> None:
    """The gzip or zlib stream begins at `start`. It is inflated again only if `voxels` are not its very bytes."""
    with file.open("rb") as stored:
        stored.seek(-8, 2)
        trailer = stored.read()
        stored.seek(start)
        if stored.read(2) == GZIP_MAGIC:
            agrees = zlib.crc32(voxels.data) == int.from_bytes(trailer[:4], "little")
        else:
            agrees = zlib.adler32(voxels.data) == int.from_bytes(trailer[4:], "big")
        if agrees:
            return
        stored.seek(start)
        stream = zlib.decompressobj(zlib.MAX_WBITS + 32)  # either kind
        try:
            while not stream.eof and (chunk := stored.read(CHUNK_BYTES)):
                stream.decompress(chunk)
        except zlib.error as error:
            raise damaged(file) from error
    if not stream.eof:
        raise damaged(file)
