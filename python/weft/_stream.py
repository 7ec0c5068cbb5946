"""The two loops."""

from __future__ import annotations

import os
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeAlias, TypeVar

from ._batch import Batch
from ._pipeline import Keywords, Pipeline, Place
from ._results import Frame

Item = TypeVar("Item")
Sources: TypeAlias = Place | Iterable[Place] | Mapping[str, Place]


class Stream(Iterator[Item]):
    """Runs until its sources have ended, it is closed, or nothing refers to it.

    One thread may iterate; any may add, remove and close.
    """

    def __init__(
        self, pipeline: Pipeline, sources: Sources, unpack: Callable[[Batch], Iterable[Item]]
    ) -> None:
        self._pipeline, self._unpack = pipeline, unpack
        self._ready: deque[Item] = deque()
        self._stop = weakref.finalize(self, pipeline.close)
        try:
            if isinstance(sources, Mapping):
                for name, place in sources.items():
                    self.add(place, name=name)
            else:
                for place in (
                    [sources] if isinstance(sources, str | bytes | os.PathLike) else sources
                ):
                    self.add(place)
            pipeline.start()
        except BaseException:
            self.close()
            raise

    def __next__(self) -> Item:
        while not (self._ready and self._stop.alive):
            handle = self._pipeline.pull()
            if handle is None:
                raise StopIteration
            self._ready.extend(self._unpack(Batch(handle, True)))
        return self._ready.popleft()

    def add(self, source: Place, *, name: str | None = None, **properties: object) -> int:
        """Gives the number that its frames will have. Keywords are weftsrc's and the pad's."""
        return self._pipeline.add(source, name, properties)

    def remove(self, source: int) -> None:
        """Stops a source, unless it has ended. Its frames that are under way still come."""
        self._pipeline.remove(source)

    @property
    def sources(self) -> list[int]:
        """Those that have not ended or been removed."""
        return self._pipeline.list_sources()

    @property
    def failures(self) -> dict[int, str]:
        """The files that could not be read to their end, each with the cause."""
        return dict(self._pipeline.failures)

    @property
    def stats(self) -> dict[str, Any]:
        """weftbatch's."""
        return self._pipeline.read_stats()

    def close(self) -> None:
        """Stops at once. Batches that are held stay valid."""
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _build(
    first: Keywords, then: Keywords | Sequence[Keywords], track: bool, keep_alive: bool
) -> Pipeline:
    stages = [first, *([then] if isinstance(then, Mapping) else then)]
    if not all(isinstance(stage, Mapping) for stage in stages):
        raise TypeError('then takes the keywords of a later model, as in then={"model": "b.onnx"}')
    if (track or len(stages) > 1) and first.get("model") is None:
        raise TypeError("track and then work on the objects that a model finds; give model too")
    return Pipeline(stages, track, keep_alive)


def batches(
    sources: Sources = (),
    *,
    track: bool = False,
    then: Keywords | Sequence[Keywords] = (),
    keep_alive: bool = False,
    **properties: object,
) -> Stream[Batch]:
    """Batches of the frames of files and cameras.

    Keywords are the properties of weftbatch, its pads and weftsrc; with `model`, of weftinfer; with
    `track`, of wefttrack. `then` has those of weftcrop and weftinfer, for a stage that looks at the
    objects found. With `keep_alive` the loop waits for more sources when it has none.
    """
    has_results = properties.get("model") is not None
    return Stream(
        _build(properties, then, track, keep_alive),
        sources,
        lambda batch: [batch] if has_results or len(batch) else [],
    )


def analyze(
    sources: Sources = (),
    *,
    model: Place,
    track: bool = False,
    then: Keywords | Sequence[Keywords] = (),
    keep_alive: bool = False,
    **properties: object,
) -> Stream[Frame]:
    """What a model finds in each frame, in order within a source. Keywords are as for `batches`."""
    pipeline = _build({"model": os.fspath(model), **properties}, then, track, keep_alive)
    return Stream(pipeline, sources, lambda batch: batch.frames)
