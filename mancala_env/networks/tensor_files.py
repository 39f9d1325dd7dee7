"""Safetensors files with a kind, a version and a checksum: checkpoints and states of runs."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import safetensors
import safetensors.torch
import torch

from mancala_env.networks.weights import Tensors
from mancala_env.support.errors import FileError, MancalaError
from mancala_env.support.files import check_readable
from mancala_env.support.formats import Format, Stored
from mancala_env.support.memory import explained_memory

Content = TypeVar("Content")


def file_bytes(form: Format, tensors: Tensors, metadata: Mapping[str, str]) -> bytes:
    """A safetensors file of some `form`, with a checksum of all that it holds."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    metadata = {"kind": str(form.kind), "format_version": str(form.version), **metadata}
    metadata["checksum"] = _checksum(tensors, metadata)
    return safetensors.torch.save(tensors, metadata)


def read_tensors(
    path: Path, form: Format, max_bytes: int, assemble: Callable[[Tensors, Stored], Content]
) -> Content:
    """What `assemble` makes of the tensors and metadata of a file from `file_bytes`.

    The file must be of that `form`, and match its checksum if it has one. The form's steps find
    the tensors in the metadata.
    """
    kind = form.what
    size, damage = check_readable(path, kind, max_bytes).stat().st_size, ""
    try:
        with explained_memory(2 * size, "Reading it"):
            with safetensors.safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            checksum = metadata.pop("checksum", None)
            if checksum is not None and checksum != _checksum(tensors, metadata):
                damage = " It is damaged or was edited: it does not match its checksum."
            version = json.loads(metadata.get("format_version", "null"))
            stored = form.read(metadata | {"format": version, "tensors": tensors})
            # Even if damaged, as this may say where.
            content = assemble(stored.pop("tensors"), stored)
    except MancalaError as error:
        raise FileError(f"Cannot use the {kind} {path}.{damage} {error}") from None
    except (safetensors.SafetensorError, OSError, RuntimeError, ValueError) as error:
        raise FileError(
            f"The {kind} {path} is damaged, cut off or not a safetensors file ({error}). "
            "Copy or download it again."
        ) from None
    if damage:
        raise FileError(f"Cannot use the {kind} {path}.{damage} Copy or download it again.")
    return content


def as_metadata(fields: Mapping[str, Any]) -> dict[str, str]:
    """Each of `fields` as JSON, for `json_field` to read."""
    try:
        return {name: json.dumps(value) for name, value in fields.items()}
    except (TypeError, ValueError, RecursionError) as error:
        raise FileError(f"Its metadata must be plain JSON values: {error}.") from None


def json_field(metadata: Mapping[str, str], name: str, kind: Any) -> Any:
    """One JSON value of the metadata, which must be an instance of `kind`."""
    try:
        value = json.loads(metadata[name])
    except (KeyError, ValueError, RecursionError):
        raise FileError(f"Its metadata has no readable {name!r}.") from None
    if not isinstance(value, kind):
        raise FileError(f"In its metadata, {name!r} has the wrong type.")
    return value


def _checksum(tensors: Tensors, metadata: Mapping[str, str]) -> str:
    """SHA-256 of the metadata and the tensors' names, types and shapes, then of their bytes."""
    layout = {name: (str(tensor.dtype), tensor.shape) for name, tensor in tensors.items()}
    digest = hashlib.sha256(json.dumps([metadata, layout], sort_keys=True).encode())
    for name in sorted(tensors):
        # An empty tensor may have any stride, which `flatten` would keep and `view` refuse.
        flat = tensors[name].as_strided([tensors[name].numel()], [1])
        digest.update(flat.view(torch.uint8).numpy().data)
    return f"sha256:{digest.hexdigest()}"
