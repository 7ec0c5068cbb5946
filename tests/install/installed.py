"""The main job, as a user of an installed Weft does it in an empty folder."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import real
from backends import ROOT
from cameras import FFMPEG
from launch import TIMEOUT, read_lines

# Nothing of ./dev's: neither its GStreamer and compiler, nor its paths to the build.
KEPT = ("PIP_", "SSL_", "REQUESTS_", "CURL_", "GIT_")
SYSTEM = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C.UTF-8"} | {
    name: value for name, value in os.environ.items() if name.startswith(KEPT) or name == "HOME"
}

ANALYZE = """
import json, weft
for frame in weft.analyze("clip.mp4", model="m.onnx"):
    print(json.dumps(frame.to_dict()))
"""


def shell(line, variables):
    fresh = {"GST_REGISTRY": f"{Path.cwd()}/registry.bin", "XDG_DATA_HOME": f"{Path.cwd()}/data"}
    result = subprocess.run(
        ["bash", "-euc", line],
        env=variables | fresh,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


def copy_checkout(folder):
    """A repository of the files as they are now."""
    names = subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in names.splitlines():
        if (ROOT / name).exists():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, Path(folder, name))
    shell(
        f"cd '{folder}'; git init -q; git add .; git -c user.name=test -c "
        "user.email=test@localhost commit -qm test",
        SYSTEM,
    )


def assert_does_the_main_job(variables, python, before_gst_launch=":"):
    """From the command, from Python and from gst-launch, on frames 100 and 101 of the real clip."""
    real.install("yolox_nano")
    subprocess.run(
        [*FFMPEG, "-ss", "10", "-i", real.PEOPLE, "-frames:v", "2", "-qp", "0", "clip.mp4"],
        check=True,
    )
    shell("weft run --model m.onnx clip.mp4 --output command.jsonl", variables)
    shell(
        f"{before_gst_launch}; gst-launch-1.0 weftsrc uri=clip.mp4 ! weftbatch "
        "! weftinfer model=m.onnx ! weftjson ! filesink location=launch.jsonl",
        variables,
    )
    lines = [json.loads(line) for line in shell(f"{python} -c '{ANALYZE}'", variables).splitlines()]
    assert len(lines) == 2 and lines == read_lines("command.jsonl") == read_lines("launch.jsonl")
    real.assert_finds(lines[0], [("person", 0.88, 381, 15, 516, 407)])


def assert_builds_with_pkg_config(variables):
    """After the main job, whose files it uses."""
    for name, package in ("count-objects", "gstreamer-weft-1.0"), ("picture-to-tensor", "weft"):
        shutil.copy(ROOT / f"pipelines/{name}.c", ".")
        shell(f"gcc {name}.c -o {name} $(pkg-config --cflags --libs {package})", variables)
    objects = sum(len(line["objects"]) for line in read_lines("command.jsonl"))
    assert (
        shell("./count-objects m.onnx clip.mp4", variables)
        == f"source 0: 2 frames, {objects} objects\n"
    )
    shell("./picture-to-tensor x.npy && test -s x.npy", variables)
