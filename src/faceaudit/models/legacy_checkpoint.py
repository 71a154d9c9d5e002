"""What `torch.save` wrote before torch 1.6, as many published face models are. torch reads it only when trusted.

The file is five pickles (a mark, a version, the machine, the contents and the storages' keys), and then each
storage's length and bytes.
"""

import pickle
from collections import OrderedDict
from collections.abc import Mapping
from typing import IO, Any

import torch

MARK = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
_TYPES = {
    "Float": torch.float32, "Double": torch.float64, "Half": torch.float16, "BFloat16": torch.bfloat16,
    "Long": torch.int64, "Int": torch.int32, "Short": torch.int16, "Char": torch.int8, "Byte": torch.uint8,
    "Bool": torch.bool,
}  # fmt: skip
_TENSORS: dict[str, Any] = {
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": lambda text, encoding: text.encode("latin-1"),
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    **dict.fromkeys(
        ("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2"),
        lambda storage, offset, size, stride, *_: storage.as_strided(size, stride, offset),
    ),
    **{f"{home}.{name}Storage": dtype for home in ("torch", "torch.cuda") for name, dtype in _TYPES.items()},
}


class _Reader(pickle.Unpickler):
    def __init__(
        self, file: IO[bytes], allowed: Mapping[str, Any], storages: dict[str, torch.Tensor]
    ) -> None:
        super().__init__(file, encoding="latin-1")
        self._allowed, self._storages = allowed, storages

    def find_class(self, module: str, name: str) -> Any:
        known = f"{'builtins' if module == '__builtin__' else module}.{name}"
        if known not in self._allowed:
            raise pickle.UnpicklingError(f"GLOBAL {known}")
        return self._allowed[known]

    def persistent_load(self, saved: Any) -> torch.Tensor:
        _, dtype, key, _, length, view = saved
        if view is not None:
            raise pickle.UnpicklingError("a view of a storage")
        if key not in self._storages:
            self._storages[key] = torch.empty(length, dtype=dtype)
        return self._storages[key]


def read_legacy(file: IO[bytes], data: Mapping[str, Any]) -> Any:
    """`data` holds the classes, beside tensors, that the contents may name."""
    storages: dict[str, torch.Tensor] = {}
    *_, contents, keys = [_Reader(file, {**data, **_TENSORS}, storages).load() for _ in range(5)]
    if sorted(keys) != sorted(storages):
        raise EOFError("a tensor's bytes are missing")
    for storage in map(storages.__getitem__, keys):
        file.read(8)
        if file.readinto(storage.view(torch.uint8).numpy()) != storage.nbytes:  # type: ignore[attr-defined]
            raise EOFError("a tensor is cut short")
    return contents
