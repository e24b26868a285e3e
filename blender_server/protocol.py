"""The wire format: msgpack, with NumPy arrays as an extension type. Nothing is ever unpickled.

A request is `[number, operation, arguments]`. Its reply is `[number, value, None]`, or
`[number, None, [kind, message]]` for a fault.
"""

import struct
from typing import Any

import msgpack
import numpy as np

_ARRAY = 1
_DTYPES = tuple(map(np.dtype, ("uint8", "int32", "uint32", "float32", "float64")))
_CODES = {dtype: code for code, dtype in enumerate(_DTYPES)}


def pack(value: Any) -> bytes:
    """Encodes a message. Lone surrogates in text become question marks."""
    return msgpack.packb(value, default=_pack_array, unicode_errors="replace")


def unpack(data: bytes | memoryview) -> Any:
    """Decodes a message. Its arrays are writable and own their memory.

    Raises:
        ValueError: If the bytes are not a message.
    """
    try:
        return msgpack.unpackb(data, ext_hook=_unpack_array, unicode_errors="replace")
    except (TypeError, IndexError, OverflowError, struct.error, msgpack.UnpackException) as error:
        raise ValueError(f"not a message: {error}") from error


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"cannot send a {type(value).__name__}")
    head = struct.pack(f"<{2 + value.ndim}I", _CODES[value.dtype], value.ndim, *value.shape)
    return msgpack.ExtType(_ARRAY, head + value.tobytes())


def _unpack_array(code: int, data: bytes) -> np.ndarray:
    if code != _ARRAY:
        raise ValueError(f"unknown extension type {code}")
    dtype, ndim = struct.unpack_from("<2I", data)
    shape = struct.unpack_from(f"<{ndim}I", data, 8)
    return np.frombuffer(data, _DTYPES[dtype], offset=8 + 4 * ndim).reshape(shape).copy()
