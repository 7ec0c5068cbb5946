"""Spreads files and cameras over the GPUs and processors of a Ray cluster.

Each node needs Weft, and must reach the model and the sources by the names given. Results come back
here, as a JSON Lines file for each source. A file's appears whole and once, whatever dies on the
way, so running this again does only what is missing. A camera's is appended to.
"""

import argparse
import hashlib
import json
import os
import queue
import re
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import ray

import weft

ATTEMPTS = 4
SECONDS_PER_REPORT = 0.5


@dataclass
class Job:
    sources: list[str]
    live: bool


def analyse(job: Job, model: str, device: str) -> Iterator[dict[int, str]]:
    """Now and then, the new lines of each source."""
    lines: dict[int, str] = {}
    reported = time.monotonic()
    with weft.analyze(
        job.sources, model=model, device=device, mode="live" if job.live else "file"
    ) as frames:
        for frame in frames:
            lines[frame.source] = (
                lines.get(frame.source, "") + json.dumps({**frame.to_dict(), "source": 0}) + "\n"
            )
            if time.monotonic() - reported > SECONDS_PER_REPORT:
                yield lines
                lines, reported = {}, time.monotonic()
    yield lines


def name_results(folder: Path, source: str) -> Path:
    """Unlike any other source's, and without a URI's password or parameters."""
    stem = re.sub(
        r"[^\w.-]", "_", re.sub(r"[?#].*", "", source.rpartition("@")[2]).rpartition("/")[2]
    )[:80]
    return folder / f"{stem}.{hashlib.sha256(os.fsencode(source)).hexdigest()[:8]}.jsonl"


def attempt(job: Job, options: argparse.Namespace, gpus: float) -> None:
    finals = [name_results(options.folder, source) for source in job.sources]
    paths = finals if job.live else [finals[0].with_suffix(".part")]
    if not job.live:
        paths[0].write_text("")
    task = ray.remote(analyse).options(
        max_retries=0,  # Ray would start a job again without saying so
        num_gpus=gpus,
        num_cpus=0 if gpus else options.cpus,
        runtime_env={"env_vars": {"WEFT_THREADS": str(options.cpus)}},
    )
    for report in task.remote(job, options.model, "cuda" if gpus else "cpu"):
        for source, lines in ray.get(report).items():
            with paths[source].open("a") as results:
                results.write(lines)
    paths[0].replace(finals[0])


def see_through(job: Job, options: argparse.Namespace, gpus: float) -> bool:
    name, failures = name_results(options.folder, job.sources[0]).name, 0
    while job.live or failures < ATTEMPTS:
        try:
            attempt(job, options, gpus)
            return True
        except (ray.exceptions.RayTaskError, OSError) as error:
            print(f"{name} failed: {getattr(error, 'cause', error)}", file=sys.stderr)
            break
        except ray.exceptions.RayError as error:
            failures += 1
            print(f"{name} lost its worker ({type(error).__name__})", file=sys.stderr)
    name_results(options.folder, job.sources[0]).with_suffix(".part").unlink(missing_ok=True)
    return False


def list_places(options: argparse.Namespace) -> list[float]:
    """For each job that can run at once, its share of a GPU. A GPU's jobs use its node's
    processors."""
    places: list[float] = []
    for resources in (node["Resources"] for node in ray.nodes() if node["Alive"]):
        on_gpus = int(resources.get("GPU", 0)) * options.per_gpu
        places += [1 / options.per_gpu] * on_gpus or [0] * int(
            resources.get("CPU", 0) // options.cpus
        )
    return sorted(places, reverse=True)


def list_jobs(options: argparse.Namespace) -> list[Job]:
    cameras, size = list(dict.fromkeys(options.camera)), options.cameras_per_job
    files = [
        source
        for source in dict.fromkeys(map(locate, options.files))
        if not name_results(options.folder, source).exists()
    ]
    return [Job(cameras[i : i + size], True) for i in range(0, len(cameras), size)] + [
        Job([source], False) for source in files
    ]


def locate(name: str) -> str:
    return name if "://" in name else str(Path(name).absolute())


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", type=locate)
    add("folder", type=Path, help="for the results")
    add("files", nargs="*", help="paths or URIs")
    add("--camera", action="append", default=[], metavar="URI", help="may be repeated")
    add("--address", help="of the cluster; by default Ray finds one, or starts one here")
    add("--cpus", type=int, default=2, help="processors for each job: 2")
    add("--per-gpu", type=int, default=4, help="jobs that share a GPU: 4")
    add("--cameras-per-job", type=int, default=16, help="that share their batches: 16")
    options = parser.parse_intermixed_args()
    if min(options.cpus, options.per_gpu, options.cameras_per_job) < 1:
        parser.error("--cpus, --per-gpu and --cameras-per-job must be 1 or more")
    return options


def main() -> None:
    options = parse_options()
    options.folder.mkdir(parents=True, exist_ok=True)
    ray.init(options.address)
    jobs, places = list_jobs(options), list_places(options)
    needed = sum(job.live for job in jobs) + any(not job.live for job in jobs)
    if len(places) < needed:
        sys.exit(
            f"there is room for {len(places)} jobs, but {needed} must run at once; lower "
            "--cpus, or raise --cameras-per-job"
        )
    waiting: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
    for job in [*jobs, *[None] * len(places)]:
        waiting.put(job)
    outcomes: list[bool] = []

    def work(gpus: float) -> None:
        outcomes.extend(see_through(job, options, gpus) for job in iter(waiting.get, None))

    threads = [threading.Thread(target=work, args=[gpus], daemon=True) for gpus in places]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(f"{sum(outcomes)} of {len(jobs)} jobs are done", file=sys.stderr)
    sys.exit(sum(outcomes) < len(jobs))


if __name__ == "__main__":
    main()
