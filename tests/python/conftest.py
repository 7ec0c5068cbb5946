import os
import sys

import pytest

from backends import BUILD, environment

sys.path.insert(0, str(BUILD / "python"))
os.environ["GST_REGISTRY"] = environment()["GST_REGISTRY"]


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """By their number of frames."""
    from cameras import make_clip

    folder = tmp_path_factory.mktemp("clips")
    return {frames: make_clip(folder / f"{frames}.mp4", frames) for frames in (3, 20, 200)}
