"""Runs a Paddle Inference model on each frame's tiles, and prints the best class among them.

with_paddle.py MODEL.json WEIGHTS.pdiparams SOURCE...
"""

import itertools
import sys

import paddle
from paddle import inference

import weft


def main(model: str, weights: str, *sources: str) -> None:
    config = inference.Config(model, weights)
    config.disable_glog_info()
    device = "cuda" if paddle.device.cuda.device_count() > 0 else "cpu"
    if device == "cuda":
        config.enable_use_gpu(256, 0)
    predictor = inference.create_predictor(config)
    images = predictor.get_input_handle(predictor.get_input_names()[0])
    scores = predictor.get_output_handle(predictor.get_output_names()[0])

    # A frame is itself and 2x2 tiles, so none spans two batches of 20.
    for batch in weft.batches(
        sources, device=device, width=64, height=64, tile_columns=2, tile_rows=2, batch_size=20
    ):
        shared = paddle.from_dlpack(batch)  # no copy
        images.share_external_data(shared)
        images.set_lod([list(batch.tensor.offsets)])  # which slots are of one frame
        predictor.run()
        found = scores.copy_to_cpu()
        for start, end in itertools.pairwise(images.lod()[0]):
            slot = batch.slots[start]
            print(slot.source, slot.frame, found[start:end].max(0).argmax())


if __name__ == "__main__":
    main(*sys.argv[1:])
