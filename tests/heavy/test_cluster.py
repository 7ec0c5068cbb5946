"""pipelines/cluster.py on a local Ray cluster."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import real
from backends import ROOT, environment, needs_data
from cameras import FFMPEG, wait_until
from launch import TIMEOUT, launch, read_lines
from servers import Server

pytestmark = needs_data
FRAMES = 60


@pytest.fixture(autouse=True)
def keep_ray_on_this_machine(monkeypatch):
    """It asks the clouds' metadata addresses where it is. This proxy answers in their place."""
    with Server() as proxy:
        for name in "http_proxy", "HTTP_PROXY":
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.setenv(name, "127.0.0.1,localhost")
        yield


def start(*arguments):
    command = [
        sys.executable,
        ROOT / "pipelines/cluster.py",
        "m.onnx",
        "out",
        "--address=local",
        "--cpus=1",
        "--set=threshold=0.3",
        *arguments,
    ]
    return subprocess.Popen(
        command, env=environment(RAY_USAGE_STATS_ENABLED=0), stderr=subprocess.PIPE, text=True
    )


def cut_clip(path, seconds):
    subprocess.run(
        [*FFMPEG, "-ss", str(seconds), "-i", real.PEOPLE, "-frames:v", str(FRAMES), path],
        check=True,
    )


def kill_workers(driver):
    workers = [
        child
        for child in psutil.Process(driver.pid).children(True)
        if child.name().startswith("ray::analyse")
    ]
    for worker in workers:
        os.kill(worker.pid, signal.SIGKILL)
    return len(workers)


def test_each_files_results_appear_once_although_workers_are_killed():
    real.install("yolox_nano")
    files = ["a/clip.mp4", "b/clip.mp4", "c/other.mp4"]
    for number, path in enumerate(files):
        Path(path).parent.mkdir()
        cut_clip(path, 8 + 10 * number)
    Path("bad.mp4").write_text("no video")

    with start(*files, files[0], "bad.mp4") as driver:
        wait_until(lambda: any(part.stat().st_size for part in Path("out").glob("*.part")))
        assert kill_workers(driver) > 0
        said = driver.communicate(timeout=TIMEOUT)[1]
    assert (
        "lost its worker" in said
        and "bad.mp4 cannot be read" in said
        and "3 of 4 jobs" in said
        and driver.returncode == 1
    )

    found = {path: read_lines(path) for path in Path("out").iterdir()}
    assert len(found) == 3 and all(
        [line["frame"] for line in lines] == list(range(FRAMES)) for lines in found.values()
    )
    for path in files:
        launch(
            f"weftsrc uri={path} ! weftbatch ! weftinfer model=m.onnx threshold=0.3 ! weftjson "
            "! filesink location=out.jsonl",
            WEFT_THREADS=1,
        )
        assert list(found.values()).count(read_lines()) == 1

    with start(*files) as driver:
        assert "0 of 0 jobs" in driver.communicate(timeout=TIMEOUT)[1]
    assert {path: read_lines(path) for path in Path("out").iterdir()} == found


def test_cameras_go_on_after_their_worker_is_killed():
    real.install("yolox_nano")
    cameras = [Path(name).absolute() for name in ("door.mp4", "yard.mp4")]
    for path in cameras:
        cut_clip(path, 0)

    def starts():
        return [path.read_text().count('"frame": 0,') for path in Path("out").glob("*.jsonl")]

    with start(*(f"--camera={path}" for path in cameras)) as driver:
        try:
            wait_until(lambda: starts() == [1, 1])
            assert kill_workers(driver) == 1
            wait_until(lambda: starts() == [2, 2])
        finally:
            driver.terminate()
            driver.communicate(timeout=TIMEOUT)
