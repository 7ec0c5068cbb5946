"""Prints the box around the bright part of each frame.

with_opencv.py SOURCE...
"""

import sys

import cv2
import numpy as np

import weft


def as_gpu_mats(tensor: weft.Tensor) -> list[cv2.cuda.GpuMat]:
    """Headers over the slots of a uint8 NHWC tensor on a GPU, whose rows may be padded.

    They own nothing, so keep the tensor until OpenCV's work on them is done."""
    slots, rows, columns, channels = tensor.shape
    first, kind = tensor.data_ptr(), cv2.CV_8UC(channels)
    return [
        cv2.cuda.createGpuMatFromCudaMemory(
            rows, columns, kind, first + slot * tensor.strides[0], tensor.strides[1]
        )
        for slot in range(slots)
    ]


def as_mats(batch: weft.Batch) -> list[cv2.typing.MatLike]:
    if batch.tensor.device == "cpu":
        return list(np.from_dlpack(batch))  # OpenCV lays a Mat over each array
    return [picture.download() for picture in as_gpu_mats(batch.tensor)]


def main(*sources: str) -> None:
    device = "cuda" if cv2.cuda.getCudaEnabledDeviceCount() > 0 else "cpu"
    for batch in weft.batches(
        sources,
        device=device,
        width=128,
        height=128,
        fit="letterbox",
        layout="nhwc",
        dtype="uint8",
        color="bgr",
    ):
        for slot, picture in zip(batch.slots, as_mats(batch), strict=True):
            _, bright = cv2.threshold(
                cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), 60, 255, cv2.THRESH_BINARY
            )
            print(slot.source, slot.frame, *map(round, slot.map_box(*cv2.boundingRect(bright))))


if __name__ == "__main__":
    main(*sys.argv[1:])
