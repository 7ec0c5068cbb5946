"""The elements behind a stream, and the comings and goings of its sources."""

from __future__ import annotations

import errno
import logging
import os
import re
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from . import _keywords, _native
from ._places import is_forked, load_plugin

Place: TypeAlias = str | os.PathLike[str]
Keywords: TypeAlias = Mapping[str, object]

# Python handles Ctrl-C only between calls.
PATIENCE_MS = 20
UNBOUNDED = 2**31 - 1
# Three in the sink, and this turn's and the last in the loop. Each element holds one more.
USUALLY_HELD = 5
PULLS_AFTER_AN_ERROR = 16

log = logging.getLogger("weft")


class WeftWarning(UserWarning):
    """Something went wrong that the stream goes on without."""


@dataclass
class Source:
    element: _native.ObjectHandle
    pad: _native.ObjectHandle


class Pipeline:
    """weftbatch never ends by itself here: it would do so some batches ahead of the loop, which may
    yet add a source. It is told to when no source is left, and revived if one comes after all."""

    def __init__(self, stages: Sequence[Keywords], track: bool, keep_alive: bool) -> None:
        load_plugin()
        self.failures: dict[int, str] = {}
        self._keep_alive = keep_alive
        self._error: _native.Error | None = None
        self._lock = threading.RLock()
        self._sources: dict[int, Source] = {}
        self._finishing: set[int] = set()  # they have said so, but may not have sent their end yet
        self._failing: set[int] = set()
        self._blocks: set[int] = set()
        self._grace = PULLS_AFTER_AN_ERROR
        self._warnings: list[str] = []
        self._n_added = self._n_accepted = 0
        self._started = self._ending = self._closed = False

        self._bin = _native.make("pipeline", None)
        self._chain: list[_native.ObjectHandle] = []
        for stage in stages:
            self._append_stage(stage, track and not self._chain, stages[0].get("device"))
        self._sink = self._append("weftsink")
        _keywords.set_property(self._sink, "pull", True)
        _keywords.set_property(self._sink, "async", False)
        _keywords.set_property(self._chain[0], "keep_alive", True)

    def _append(self, factory: str) -> _native.ObjectHandle:
        element = _native.make(factory, None)
        _native.append(self._bin, element, *self._chain[-1:])
        self._chain.append(element)
        return element

    def _append_stage(self, keywords: Keywords, track: bool, device: object) -> None:
        first = len(self._chain)
        feeder = self._append("weftcrop" if first else "weftbatch")
        infer = self._append("weftinfer") if keywords.get("model") is not None else None
        if track:
            self._append("wefttrack")
        owners = self._chain[first:]
        if not first:
            sample = Source(_native.make("weftsrc", None), _native.request_pad(feeder, "sink_%u"))
            self._of_sources = _keywords.known_to(keywords, [sample.element, sample.pad])
            owners += [sample.element, sample.pad]
            _native.detach(sample.element, sample.pad)
        _keywords.apply(
            {"device": device}
            | {name: value for name, value in keywords.items() if name != "model" or infer},
            owners,
        )

        # The pool never blocks, so its size says only when to warn.
        is_remote = infer and "://" in _native.get_property(infer, "model")
        in_flight = _native.get_property(infer, "max-requests") if infer and is_remote else 0
        self._usual_blocks: int = (
            _native.get_property(feeder, "pool-size")
            or USUALLY_HELD + len(self._chain) - first + in_flight + 1
        )
        if self._usual_blocks > 0:
            _keywords.set_property(feeder, "pool_size", UNBOUNDED)

    # Sources

    def add(self, place: Place, name: str | None, keywords: Keywords) -> int:
        uri = os.fsdecode(place)
        # What may be a mistyped URI is left to weftsrc, which quotes no password.
        if not re.search(":/|:.*@", uri) and not Path(uri).exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), uri)
        with self._lock:
            if self._closed:
                raise ValueError(
                    "the stream is over; give keep_alive=True to keep it open for more sources"
                )
            number = self._n_added
            source = Source(
                _native.make("weftsrc", str(number)),
                _native.request_pad(self._chain[0], f"sink_{number}"),
            )
            self._n_added += 1
            try:
                _keywords.apply({**self._of_sources, **keywords}, [source.element, source.pad])
                _keywords.set_property(source.element, "uri", uri)
                if name is not None:
                    _keywords.set_property(source.pad, "source_name", name)
                self._sources[number] = source
                if self._ending:
                    # A pad would keep the end from coming. weftbatch remembers its properties.
                    _native.detach(source.element, source.pad)
                else:
                    self._connect(source)
            except BaseException:
                self._sources.pop(number, None)
                _native.detach(source.element, source.pad)
                raise
            self._n_accepted += 1
            return number

    def _connect(self, source: Source) -> None:
        _native.attach(self._bin, source.element, source.pad)
        if self._started:
            self._play(source.element)

    def remove(self, number: int) -> None:
        with self._lock:
            if number not in range(self._n_added):
                raise ValueError(
                    f"there is no source {number!r}; give a number that add() returned"
                )
            self._finishing.discard(number)
            if source := self._sources.pop(number, None):
                _native.detach(source.element, source.pad)

    def list_sources(self) -> list[int]:
        with self._lock:
            return list(self._sources)

    # Running

    def start(self) -> None:
        with self._lock:
            self._play(self._bin)
            self._started = True

    def _play(self, element: _native.ObjectHandle) -> None:
        if not _native.set_playing(element, True):
            self._read_messages()
            raise _native.Error("the pipeline does not start; GST_DEBUG=2 shows why")

    def _read_messages(self) -> None:
        while message := _native.pop_message(self._bin):
            kind, sender, text = message
            if sender.isdigit() and self._hear_source(int(sender), kind, text):
                continue
            if kind == "error":
                raise _native.Error(text)
            if kind == "warning" and "came after the end" not in text:
                self._warnings.append(text)
            elif kind == "info":
                log.info("%s", text)

    def _hear_source(self, number: int, kind: str, text: str) -> bool:
        """True if that is all there is to do."""
        if number in self._failing and kind in ("warning", "error"):
            self._failing.remove(number)
            self.failures[number] = text
            self._warnings.append(text)
            return True
        if number not in self._sources:
            return True
        if kind == "element" and text in ("ended", "failed"):
            self._finishing.add(number)
            if text == "failed":
                self._failing.add(number)
        return False

    def _tend_sources(self) -> None:
        ended = [
            number for number in self._finishing if _native.has_ended(self._sources[number].pad)
        ]
        if ended:
            self._read_messages()
        for number in ended:
            self.remove(number)
        if not (self._sources or self._keep_alive or self._ending):
            self._ending = True
            _native.send_end(self._chain[0])

    def _revive(self) -> None:
        self._ending = False
        for number, source in self._sources.items():
            source.pad = _native.request_pad(self._chain[0], f"sink_{number}")
            _native.flush(source.pad)
            self._connect(source)

    def _watch_pool(self, batch: _native.BatchHandle) -> None:
        if len(self._blocks) <= self._usual_blocks:
            self._blocks.add(_native.identify_block(batch))
            if len(self._blocks) > self._usual_blocks:
                self._warnings.append(
                    f"more than {self._usual_blocks} batches are held at once, so memory grows "
                    "with each; let go of them sooner, or raise pool_size if that is meant"
                )

    def pull(self) -> _native.BatchHandle | None:
        """The next batch, or None after the last."""
        load_plugin()
        while not self._closed:
            batch = _native.pull(self._sink, PATIENCE_MS)
            with self._lock:
                if batch is not None:
                    self._watch_pool(batch)
                if not self._closed:
                    self._attend(batch is not None)
                told, self._warnings = self._warnings, []
            for text in told:
                warnings.warn(text, WeftWarning, stacklevel=3)
            if batch is not None:
                return batch
        error, self._error = self._error, None
        if error:
            raise error
        return None

    def _attend(self, got_a_batch: bool) -> None:
        has_drained = not got_a_batch and _native.get_property(self._sink, "eos")
        if self._error:
            # The batches that were finished before it still come.
            self._grace -= 1
            if has_drained or self._grace == 0:
                self.close()
            return
        try:
            self._read_messages()
            if not has_drained:
                self._tend_sources()
            elif self._sources and self._ending:
                self._revive()
            elif self.failures and len(self.failures) == self._n_accepted:
                raise _native.Error("; ".join(self.failures.values()))
            else:
                self.close()
        except _native.Error as error:
            self._error = error

    def read_stats(self) -> dict[str, Any]:
        stats: dict[str, Any] = _native.get_property(self._chain[0], "stats")
        return stats

    def close(self) -> None:
        if not is_forked():
            with self._lock:
                self._closed = True
                self._sources.clear()
                _native.set_playing(self._bin, False)
