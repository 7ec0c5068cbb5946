"""Seeded crowds whose paths cross, as a detector with misses and false alarms would report them."""

import numpy as np

import scenes
from launch import launch, read_lines

WIDTH, HEIGHT, FRAMES = 320, 240, 200


def crowd(seed, people=12, miss_rate=0.1):
    """For each frame the true boxes by person, and the detections. Boxes are x1, y1, x2, y2."""
    random = np.random.default_rng(seed)
    truth, detections = [{} for _ in range(FRAMES)], [[] for _ in range(FRAMES)]
    for person in range(people):
        size = random.uniform([14, 30], [26, 56])
        start, end = random.uniform(size, [WIDTH, HEIGHT] - size, (2, 2))
        start[0], end[0] = (size[0], WIDTH - size[0])[:: random.choice([-1, 1])]
        first, length = random.integers(FRAMES // 3), random.integers(FRAMES // 3, FRAMES * 2 // 3)
        hidden, phase = (
            first + random.integers(length) + np.arange(random.integers(12)),
            random.uniform(0, 6),
        )
        for step, number in enumerate(range(first, first + length)):
            centre = start + (end - start) * step / length + [0, 5 * np.sin(step / 15 + phase)]
            box = truth[number][person] = np.concatenate([centre - size / 2, centre + size / 2])
            weak = random.random() < 0.15
            if number not in hidden and random.random() >= miss_rate:
                score = random.uniform(0.12, 0.4) if weak else random.uniform(0.6, 0.95)
                detections[number].append(
                    [*(box + random.normal(0, 0.04, 4) * np.tile(size, 2)), score, 0]
                )
    for rows in detections:
        for _ in range(random.poisson(0.3)):
            corner = random.uniform(0, [WIDTH - 30, HEIGHT - 50])
            rows.append(
                [
                    *corner,
                    *(corner + random.uniform([14, 30], [26, 50])),
                    random.uniform(0.12, 0.7),
                    0,
                ]
            )
    return truth, detections


def track(detections, infer="", tracker="", **keywords):
    """The lines that wefttrack gives."""
    launch(
        f"{scenes.scripted(detections, WIDTH, HEIGHT)} ! weftbatch device=cpu "
        f"! weftinfer model=m.onnx decoder=boxes threshold=0.1 {infer} ! wefttrack {tracker} "
        "! weftjson ! filesink location=out.jsonl",
        **keywords,
    )
    return read_lines()
