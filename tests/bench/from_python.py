"""Python's loops beside the same pipelines in gst-launch: whole processes, taking turns."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import real
from backends import DATA, environment

SOURCES = 4
MOST_RUNS = 5
SIZE = {"width": 640, "height": 640}
READ_SLOTS = "for batch in weft.batches(sources, **keywords): batch.slots"
EXPORT = "for batch in weft.batches(sources, **keywords): batch.slots, batch.__dlpack__()"
ANALYZE = "for frame in weft.analyze(sources, model='m.onnx', **keywords): frame.objects"
LOOPS = {
    "batches, stretched, exported": (EXPORT, SIZE),
    "batches, letterboxed": (READ_SLOTS, SIZE | {"fit": "letterbox"}),
    "batches, letterboxed, exported": (EXPORT, SIZE | {"fit": "letterbox"}),
    "analyze, YOLOX": (ANALYZE, {"max_rate": 0.5}),
}


def time_process(command):
    started = time.perf_counter()
    subprocess.run(command, env=environment(), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def commands(device, clip, loop, keywords):
    of_pads = {name: value for name, value in keywords.items() if name == "max_rate"}
    words = [
        "weftbatch",
        "name=b",
        f"device={device}",
        *(f"{name}={value}" for name, value in keywords.items() if name not in of_pads),
    ]
    words += [f"sink_{n}::max-rate={rate}" for n in range(SOURCES) for rate in of_pads.values()]
    words += ["!", "weftinfer", "model=m.onnx", f"device={device}"] * (loop == ANALYZE) + [
        "!",
        "weftsink",
    ]
    words += [
        word for n in range(SOURCES) for word in ("weftsrc", f"uri={clip}", "!", f"b.sink_{n}")
    ]
    program = (
        f"import weft\nsources, keywords = {[str(clip)] * SOURCES}, "
        f"{keywords | {'device': device}}\n{loop}"
    )
    return {"gst-launch": ["gst-launch-1.0", *words], "Python": [sys.executable, "-c", program]}


def measure(device, options):
    results, clip = {}, options.clip.absolute()
    if not (clip.exists() and DATA.exists()):
        print("Python was not measured: it needs the clips and models in WEFT_TEST_DATA.")
        return results
    with tempfile.TemporaryDirectory() as folder, chdir(Path(folder)):
        real.install("yolox_nano")
        for name, (loop, keywords) in LOOPS.items():
            both = commands(device, clip, loop, keywords)
            runs = [
                {who: time_process(command) for who, command in both.items()}
                for _ in range(min(options.runs, MOST_RUNS))
            ]
            results[name] = {who: statistics.median(run[who] for run in runs) for who in both}
    return results
