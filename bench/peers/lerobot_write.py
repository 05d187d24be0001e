"""The writing half of lerobot's DROID port. Usage: STEPS_FOLDER DESTINATION default|tuned

"tuned" streams frames to the encoders instead of through PNG files, with robospool's H.264 settings.
"""

import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from stopwatch import Stopwatch


def columns(step: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in step.items():
        if isinstance(value, dict):
            yield from columns(value, f"{prefix}{name}.")
        elif isinstance(value, bytes):
            yield prefix + name, value.decode()
        else:
            yield f"{prefix}images.{name}" if np.ndim(value) == 3 else prefix + name, np.atleast_1d(value)


def declared(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"dtype": "string", "shape": (1,), "names": None}
    if value.ndim == 3:
        return {"dtype": "video", "shape": value.shape, "names": ["height", "width", "channels"]}
    return {"dtype": value.dtype.name, "shape": value.shape, "names": None}


def writer_options(mode: str) -> dict[str, Any]:
    if mode == "default":
        return {}
    ours = {"tune": "fastdecode,psnr", "x264-params": "qp=24:ipratio=1.26:partitions=none:8x8dct=0:bframes=0"}
    h264 = RGBEncoderConfig(vcodec="h264", preset="superfast", extra_options=ours)
    return {"rgb_encoder": h264, "streaming_encoding": True, "encoder_queue_maxsize": 0, "encoder_threads": 1}


def psnr_against(folder: Path, destination: Path) -> float:
    """Of the written videos, in RGB, against the pixels that the writer was given."""
    errors = []
    for camera in (destination / "videos").iterdir():
        given = (
            dict(columns(step))[camera.name]
            for file in sorted(folder.iterdir())
            for step in pickle.loads(file.read_bytes())
        )
        decoded = (frame for file in sorted(camera.rglob("*.mp4")) for frame in av.open(file).decode(video=0))
        for pixels, frame in zip(given, decoded, strict=True):
            errors.append(np.mean(np.square(frame.to_ndarray(format="rgb24").astype(np.float32) - pixels)))
    return float(10 * np.log10(255**2 / np.mean(errors)))


def main(folder: str, destination: str, mode: str) -> None:
    options = writer_options(mode)
    dataset = None
    stopwatch = Stopwatch()
    for file in sorted(Path(folder).iterdir()):
        frames = [dict(columns(step)) for step in pickle.loads(file.read_bytes())]
        with stopwatch:
            if dataset is None:
                features = {name: declared(value) for name, value in frames[0].items()}
                dataset = LeRobotDataset.create("bench/droid", 15, features, root=destination, **options)
            for frame in frames:
                dataset.add_frame({**frame, "task": frame["language_instruction"]})
            dataset.save_episode()
    with stopwatch:
        dataset.finalize()
    stopwatch.report(psnr=psnr_against(Path(folder), Path(destination)))


if __name__ == "__main__":
    main(*sys.argv[1:])
