"""Prints the mean colour of each frame.

with_numpy.py SOURCE...
"""

import sys

import numpy as np

import weft


def main(*sources: str) -> None:
    for batch in weft.batches(sources, device="cpu", width=64, height=64, antialias=True, scale=1):
        pixels = np.from_dlpack(batch)  # no copy; np.asarray() also fetches one from a GPU
        for slot, colour in zip(batch.slots, pixels.mean((2, 3)), strict=True):
            print(slot.source, slot.frame, *colour.round().astype(int))


if __name__ == "__main__":
    main(*sys.argv[1:])
