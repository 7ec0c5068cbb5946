"""Where the plugin and ONNX Runtime are."""

import functools
import importlib.util
import os
from pathlib import Path

from . import _native


def plugin_folder() -> Path:
    libraries = Path(_native.LIBRARY).resolve().parent
    in_a_build = libraries / "plugin"
    return in_a_build if (in_a_build / "libgstweft.so").exists() else libraries / "gstreamer-1.0"


def runtime_variables() -> dict[str, str]:
    """What makes Weft use the onnxruntime package's library, unless another has been named."""
    package = (
        None if os.environ.get("WEFT_ONNXRUNTIME") else importlib.util.find_spec("onnxruntime")
    )
    for folder in (package and package.submodule_search_locations) or []:
        for library in Path(folder).glob("capi/libonnxruntime.so*"):
            return {"WEFT_ONNXRUNTIME": str(library)}
    return {}


def variables() -> dict[str, str]:
    """What another program needs in order to use this copy of Weft."""
    folders = [str(plugin_folder()), os.environ.get("GST_PLUGIN_PATH")]
    return {"GST_PLUGIN_PATH": os.pathsep.join(filter(None, folders)), **runtime_variables()}


@functools.cache
def _load_once() -> int:
    os.environ.update(runtime_variables())
    _native.load_plugin(bytes(plugin_folder() / "libgstweft.so"))
    return os.getpid()


def is_forked() -> bool:
    """Whether the plugin was loaded by a parent, whose threads this process lacks."""
    return _load_once() != os.getpid()


def load_plugin() -> None:
    if is_forked():
        raise _native.Error(
            "Weft cannot run in a fork of a process that has used it; start this one with "
            "multiprocessing's 'spawn', as DataLoader(multiprocessing_context='spawn') does"
        )
