"""Reads one batch through introspection, and through the package. Prints the labels in it."""

import gi
import numpy as np
import pytest

import weft

gi.require_versions({"Gst": "1.0", "Weft": "1.0"})
from gi.repository import Gst, Weft  # noqa: E402

Gst.init([])
pipeline = Gst.parse_launch(
    "weftsrc uri=a.png ! weftbatch ! weftinfer model=finder.onnx ! weftsink name=sink pull=true"
)
pipeline.set_state(Gst.State.PLAYING)
sample = pipeline.get_by_name("sink").emit("try-pull-sample", 60 * Gst.SECOND)
batch = weft.Batch.from_gst(sample)
frame = Weft.buffer_get_weft_batch(sample.get_buffer()).get_frame(0)
objects = [frame.get_object(i) for i in range(frame.get_n_objects())]
assert len(weft.Batch.from_gst(sample.get_buffer())) == 1
pipeline.set_state(Gst.State.NULL)
del sample, pipeline, frame

array = np.from_dlpack(batch)
assert (
    array.shape == (1, 3, 64, 64) and array.max() == pytest.approx(1) and not array.flags.writeable
)
assert [(found.label, found.box.x) for found in objects] == [
    (found.label, found.box.x) for found in batch.frames[0].objects
]
with pytest.raises(ValueError, match="carries no batch"):
    weft.Batch.from_gst(Gst.Buffer.new())
with pytest.raises(TypeError, match="not int"):
    weft.Batch.from_gst(7)
print(*(found.label for found in objects))
