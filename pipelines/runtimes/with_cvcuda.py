"""Blurs each frame with CV-CUDA, and prints its brightest level. It needs a GPU.

with_cvcuda.py SOURCE...
"""

import sys

import cvcuda
import torch

import weft


def main(*sources: str) -> None:
    for batch in weft.batches(
        sources, device="cuda", width=256, height=256, layout="nhwc", dtype="uint8"
    ):
        # CV-CUDA names no stream when it takes a tensor, so Weft orders it on the default one.
        pictures = cvcuda.as_tensor(batch, "NHWC")  # no copy
        blurred = cvcuda.gaussian(pictures, (5, 5), (1.0, 1.0), stream=cvcuda.Stream.default)
        levels = torch.as_tensor(blurred.cuda(), device="cuda").amax((1, 2, 3))
        for slot, level in zip(batch.slots, levels.tolist(), strict=True):
            print(slot.source, slot.frame, level)


if __name__ == "__main__":
    main(*sys.argv[1:])
