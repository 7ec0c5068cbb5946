"""The examples in pipelines/runtimes, against the packages themselves."""

import numpy as np
import pytest
from onnx.helper import make_node
from PIL import Image

import models
import scenes
from backends import HAS_GPU, ROOT
from launch import python

EXAMPLES = ROOT / "pipelines/runtimes"
PICTURES = [f"{colour}.png" for colour in scenes.COLOURS]
EACH_ITS_COLOUR = ["0 0 0", "1 0 1", "2 0 2"]


@pytest.fixture(autouse=True)
def footage(in_a_folder_of_its_own):
    for colour in scenes.COLOURS:
        Image.fromarray(scenes.picture(256, 192, (colour, 0, 0, 256, 192))).save(f"{colour}.png")


def run(example, *arguments):
    return sorted(
        line
        for line in python(EXAMPLES / example, *arguments, *PICTURES).splitlines()
        if line[:1].isdigit()
    )


def test_pytorch():
    python(
        "-c",
        """
import torch, weft
model = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
torch.export.save(torch.export.export(model, (torch.zeros(2, 3, 224, 224),), dynamic_shapes=[{0:
torch.export.Dim("n")}]), "m.pt2") for dtype in "float32", "float16", "bfloat16", "uint8", "int8":
(batch,) = weft.batches("green.png", dtype=dtype, scale=0.2) shared = torch.from_dlpack(batch)
assert (shared.data_ptr(), shared.dtype) == (batch.tensor.data_ptr(), getattr(torch, dtype)) del
batch assert shared[0, :, 5, 5].float().tolist() == [0, 51, 0] or dtype == "float32" and
abs(shared.max() - 51) < 1e-4 """,
    )
    assert run("with_torch.py", "m.pt2") == EACH_ITS_COLOUR


def test_paddle_inference():
    python(
        "-c",
        """
import paddle, weft
model = paddle.nn.Sequential(paddle.nn.AdaptiveAvgPool2D(1), paddle.nn.Flatten(),
paddle.nn.Linear(3, 3)) model[2].weight.set_value(paddle.eye(3)) paddle.jit.save(model, "m",
[paddle.static.InputSpec([None, 3, 64, 64])]) (batch,) = weft.batches("green.png", device="cpu")
assert paddle.from_dlpack(batch).data_ptr() == batch.tensor.data_ptr() """,
    )
    assert run("with_paddle.py", "m.json", "m.pdiparams") == EACH_ITS_COLOUR


def test_qnn():
    nodes = [
        make_node("DequantizeLinear", ["image", "step", "zero"], ["real"]),
        make_node("ReduceMean", ["real"], ["means"], axes=[1, 2], keepdims=0),
        make_node("QuantizeLinear", ["means", "step", "zero"], ["scores"]),
    ]
    models.save(
        nodes,
        [models.port("image", "uint8", (1, 24, 32, 3))],
        [models.port("scores", "uint8", (1, 3))],
        {"step": np.float32(1 / 128), "zero": np.uint8(128)},
    )
    assert run("with_qnn.py", "m.onnx") == EACH_ITS_COLOUR


@pytest.mark.skipif(not HAS_GPU, reason="CV-CUDA needs a GPU")
def test_cvcuda():
    assert run("with_cvcuda.py") == [f"{source} 0 255" for source in range(3)]
