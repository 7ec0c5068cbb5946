"""Serves an ONNX model with Triton, on loopback, until it is killed.

triton_server.py MODEL PORT GRPC-PORT LARGEST-BATCH
"""

import sys

import numpy as np
import onnxruntime
from pytriton.decorators import batch
from pytriton.model_config import ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig

model, (port, grpc_port, largest_batch) = sys.argv[1], map(int, sys.argv[2:])
session = onnxruntime.InferenceSession(model)
TYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(uint8)": np.uint8}


def describe(ports):
    return [
        Tensor(
            name=port.name,
            dtype=TYPES[port.type],
            shape=[n if isinstance(n, int) else -1 for n in port.shape[largest_batch > 0 :]],
        )
        for port in ports
    ]


def infer(**inputs):
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs)))


config = TritonConfig(
    http_address="127.0.0.1",
    http_port=port,
    grpc_address="127.0.0.1",
    grpc_port=grpc_port,
    allow_metrics=False,
)
with Triton(config=config) as triton:
    triton.bind(
        "m",
        batch(infer)
        if largest_batch
        else lambda requests: [infer(**request) for request in requests],
        describe(session.get_inputs()),
        describe(session.get_outputs()),
        config=ModelConfig(batching=largest_batch > 0, max_batch_size=max(largest_batch, 1)),
    )
    triton.serve()
