"""Real models on Triton itself, against the same models here."""

import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import real
from backends import ROOT, environment, needs_data
from cameras import free_port, wait_until
from launch import TIMEOUT, command, launch, read_lines

pytestmark = needs_data
FRAMES = 120


def is_ready(url):
    with suppress(OSError):
        return urllib.request.urlopen(f"{url}/ready", timeout=5).status == 200


@contextmanager
def triton(port, largest_batch):
    """It is killed at the end, with no chance to finish a request."""
    words = [
        ROOT / ".dev/triton/bin/python",
        Path(__file__).with_name("triton_server.py"),
        "m.onnx",
        port,
        free_port(),
        largest_batch,
    ]
    url = f"http://127.0.0.1:{port}/v2/models/m"
    with subprocess.Popen(
        [str(word) for word in words],
        env=environment(LD_LIBRARY_PATH=ROOT / ".dev/env/lib", TMPDIR="/tmp"),
    ) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_ready(url))
            assert server.poll() is None
            yield url
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*psutil.Process(server.pid).children(True), server]:
                    process.kill()


def detecting(model, results):
    return (
        f"{real.first_frames(real.PEOPLE, FRAMES)} ! weftbatch device=cpu "
        f"! weftinfer device=cpu model={model} modelinfo=m.onnx.modelinfo ! weftjson "
        f"! filesink buffer-mode=unbuffered location={results}"
    )


def assert_same_results():
    """The two ONNX Runtimes are of different versions."""
    launch(detecting("m.onnx", "local"))
    local, remote = read_lines("local"), read_lines("remote")
    assert [line["frame"] for line in remote] == list(range(FRAMES)) and sum(
        len(line["objects"]) for line in local
    ) > FRAMES / 2
    for ours, theirs in zip(local, remote, strict=True):
        close = [
            {
                **found,
                "score": pytest.approx(found["score"], abs=1e-4),
                "box": pytest.approx(found["box"], abs=0.021),
            }
            for found in ours["objects"]
        ]
        assert theirs == {**ours, "objects": close}


@pytest.mark.parametrize(
    ("model", "largest_batch"), [("yolox_nano", 0), ("deimv2_hgnetv2_atto_coco", 3)]
)
def test_the_remote_model_gives_the_local_ones_results(model, largest_batch):
    real.install(model)
    with triton(free_port(), largest_batch) as url:
        launch(detecting(url, "remote"))
    assert_same_results()


def test_a_server_that_restarts_costs_no_frame():
    real.install("yolox_nano")
    port = free_port()
    with triton(port, 0) as url:
        client = subprocess.Popen(
            command(detecting(f"{url} retries=12", "remote")),
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        wait_until(lambda: Path("remote").exists() and Path("remote").stat().st_size)
    assert len(read_lines("remote")) < FRAMES / 2
    with client, triton(port, 0):
        printed = client.communicate(timeout=TIMEOUT)[0]
    assert client.returncode == 0 and "trying again" in printed
    assert_same_results()
