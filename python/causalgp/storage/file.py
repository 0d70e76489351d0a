"""The layout of a saved estimator.

    b"CAUSALGP" | format version (uint32 LE) | core length (uint64 LE) | core block | zip archive

The core block is a GP as the C++ library reads it, with a version of its own, and is empty for other
estimators. The archive holds `estimator.json` and the `.npy` arrays to which that refers, uncompressed.
"""

import json
import math
import os
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib.format import read_array, read_array_header_1_0, read_magic, write_array
from sklearn.base import BaseEstimator

from causalgp import __version__
from causalgp.errors import InputError, warn
from causalgp.inputs.columns import Column
from causalgp.storage.atomic import atomic_write
from causalgp.storage.codec import Decoder, Encoder
from causalgp.storage.upgrades import FORMAT_VERSION

_MAGIC = b"CAUSALGP"
_HEADER = struct.Struct("<8sIQ")
_MANIFEST = "estimator.json"

# How the zip, JSON, NumPy and core readers report bytes that make no sense.
_DAMAGE = (
    BadZipFile,
    EOFError,
    OSError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    RuntimeError,
    OverflowError,
    SyntaxError,
    TokenError,
)


def save(
    estimator: BaseEstimator, path: str | os.PathLike[str], stand_ins: Mapping[Column, Column] | None = None
) -> None:
    """Write a fitted estimator. An existing file is replaced only once the new one is complete.

    A column in `stand_ins` is written as its stand-in, whichever part of the estimator holds it.
    """
    encoder = Encoder(estimator, stand_ins or {})
    state = encoder.encode(estimator, type(estimator).__name__)
    manifest = {"causalgp": __version__, "core_crc32": zlib.crc32(encoder.core), "estimator": state}
    if encoder.left_out:
        warn(
            f"A saved file holds no code, so it leaves out {', '.join(encoder.left_out)}. The loaded "
            "estimator gives the same results, but needs set_params before it is fitted again."
        )
    with atomic_write(path) as stream:
        stream.write(_HEADER.pack(_MAGIC, FORMAT_VERSION, len(encoder.core)))
        stream.write(encoder.core)
        with ZipFile(stream, "w") as archive:
            archive.writestr(ZipInfo(_MANIFEST), json.dumps(manifest, allow_nan=False))
            for number, array in enumerate(encoder.arrays):
                with archive.open(ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                    write_array(member, array, version=(1, 0), allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator written by its `save` method. Nothing in the file is run as code."""
    name = repr(os.fspath(path))
    with Path(path).open("rb") as stream:
        header = stream.read(_HEADER.size)
        if not header.startswith(_MAGIC):
            raise InputError(f"{name} is not a saved causalgp estimator")
        if len(header) < _HEADER.size:
            raise InputError(f"{name} is damaged: it ends inside its header")
        _, version, core_length = _HEADER.unpack(header)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {version}, but causalgp {__version__} reads only up to "
                f"{FORMAT_VERSION}; upgrade causalgp"
            )
        try:
            if version < 1 or core_length > os.fstat(stream.fileno()).st_size:
                raise ValueError("its header does not fit its contents")
            return _read_body(stream, core_length, version)
        except _DAMAGE as error:
            raise InputError(f"{name} is damaged or incomplete: {error}") from error


def _read_body(stream: BinaryIO, core_length: int, version: int) -> BaseEstimator:
    core = stream.read(core_length)
    with ZipFile(stream) as archive:
        if any(member.compress_type != ZIP_STORED for member in archive.infolist()):
            raise ValueError("it has compressed members")
        manifest = json.loads(archive.read(_MANIFEST))
        if zlib.crc32(core) != manifest["core_crc32"]:
            raise ValueError("the core block fails its checksum")
        if sum(member.file_size for member in archive.infolist()) > os.fstat(stream.fileno()).st_size:
            raise ValueError("its members are larger than the file")
        arrays = [_read_array(archive, f"{number}.npy") for number in range(len(archive.infolist()) - 1)]
    estimator = Decoder(arrays, core, version).decode(manifest["estimator"])
    if not isinstance(estimator, BaseEstimator):
        raise ValueError("it holds no estimator")
    return estimator


def _read_array(archive: ZipFile, name: str) -> np.ndarray:
    """The header must account for every byte: that bounds the memory, and the last byte checks the CRC."""
    with archive.open(name) as member:
        read_magic(member)
        shape, _, dtype = read_array_header_1_0(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size:
            raise ValueError(f"{name} does not have the size that it states")
        member.seek(0)
        return read_array(member, allow_pickle=False)
