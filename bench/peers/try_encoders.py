"""Codes short clips with each of some settings, beside lerobot's defaults. Usage: FRAMES SETTINGS_JSON VIDEO...

The clips become JPEGs first, as in RLDS or a bag. lerobot's encoder gets their RGB pixels and the others get their
planes, as in robospool, and all are judged against those pixels. Each of the settings is [encoder, {FFmpeg's options}].
"""

import io
import itertools
import json
import math
import os
import sys
import time
from dataclasses import asdict, dataclass
from fractions import Fraction

import av
import numpy as np
from PIL import Image

LEROBOT = ("libsvtav1", {"preset": "12", "crf": "30", "svtav1-params": "lp=1"})
WIDEST = 320


@dataclass(frozen=True)
class Trial:
    encode_ms: float
    decode_ms: float
    bytes: float
    psnr: float


class Clip:
    """From the middle of a video, and made smaller, so that the blocks of its own codec favour nobody."""

    def __init__(self, file: str, count: int) -> None:
        self.pixels, self.planes = [], []
        with av.open(file) as video:
            stream = video.streams.video[0]
            self.rate = round(stream.average_rate)
            width = min(WIDEST, stream.width * 7 // 8 // 2 * 2)
            size = (width, stream.height * width // stream.width // 2 * 2)
            first = min(max(stream.frames - count, 0) // 2, 100)
            for frame in itertools.islice(video.decode(stream), first, first + count):
                jpeg = io.BytesIO()
                frame.to_image().resize(size, Image.Resampling.LANCZOS).save(jpeg, "JPEG", quality=95)
                self.pixels.append(np.asarray(Image.open(jpeg)))
                [full] = av.CodecContext.create("mjpeg", "r").decode(av.Packet(jpeg.getvalue()))
                self.planes.append(limited(full))

    def trial(self, name: str, options: dict[str, str], frames: list[av.VideoFrame]) -> Trial:
        encoder = av.CodecContext.create(name, "w")
        encoder.width, encoder.height, encoder.pix_fmt = frames[0].width, frames[0].height, "yuv420p"
        encoder.time_base, encoder.framerate = Fraction(1, self.rate), self.rate
        encoder.gop_size, encoder.thread_count, encoder.options = 2, 1, options
        encoder.open()
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number, encoder.time_base
        started = time.process_time()
        packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
        encoded = time.process_time()
        decoder = av.CodecContext.create("h264" if name == "libx264" else "libdav1d", "r")
        decoder.thread_count = 1
        decoded = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
        ended = time.process_time()
        errors = (
            (frame.to_ndarray(format="rgb24").astype(np.float32) - pixels)
            for frame, pixels in zip(decoded, self.pixels, strict=True)
        )
        error = np.mean([np.square(one).mean() for one in errors])
        count = len(frames)
        return Trial(
            1000 * (encoded - started) / count,
            1000 * (ended - encoded) / count,
            sum(packet.size for packet in packets) / count,
            10 * math.log10(255**2 / error),
        )


def limited(full: av.VideoFrame) -> av.VideoFrame:
    planes = full.to_ndarray().astype(np.float32)
    planes[: full.height] = planes[: full.height] * 219 / 255 + 16
    planes[full.height :] = (planes[full.height :] - 128) * 224 / 255 + 128
    return av.VideoFrame.from_ndarray(planes.round().astype(np.uint8), format="yuv420p")


def main(count: str, settings: str, *files: str) -> None:
    os.environ["SVT_LOG"] = "0"
    theirs, ours = [], []
    for file in files:
        clip = Clip(file, int(count))
        frames = [av.VideoFrame.from_ndarray(one, format="rgb24").reformat(format="yuv420p") for one in clip.pixels]
        theirs.append(asdict(clip.trial(*LEROBOT, frames)))
        ours.append([asdict(clip.trial(name, options, clip.planes)) for name, options in json.loads(settings)])
    print(json.dumps({"lerobot": theirs, "settings": list(zip(*ours, strict=True))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
