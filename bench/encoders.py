"""The search behind the encoders' defaults: the least CPU time at the quality and size of lerobot's own.

Give several real clips with --footage. Each row is a mean over them, and is judged against the encoder's own input.
"""

import json
from statistics import geometric_mean, mean

from harness import Bench, print_table, print_target

DECIBELS, SIZE = 0.2, 1.15
Setting = tuple[str, dict[str, str]]


def x264(preset: str, rate: str, *parameters: str) -> Setting:
    """Without CABAC and deblocking, unless the parameters ask for them."""
    name, value = rate.split("=")
    joined = ":".join(["bframes=0:scenecut=0", *parameters])
    return "libx264", {"preset": preset, name: value, "tune": "fastdecode,psnr", "x264-params": joined}


def svt_av1(preset: int, *parameters: str) -> Setting:
    return "libsvtav1", {"preset": str(preset), "crf": "30", "svtav1-params": ":".join(["lp=1", *parameters])}


OURS = ("superfast", "qp=24", "ipratio=1.26", "partitions=none", "8x8dct=0")
X264_CHANGES = [
    "subme=0",
    "subme=2",
    "8x8dct=1",
    "deblock=1",
    "cabac=1",
    "trellis=1",
    "ipratio=1.4",
    "chroma-qp-offset=-2",
    "deadzone-inter=12",
]
AV1_CHANGES = ["enable-tf=0", "pred-struct=1", "enable-cdef=0", "enable-dlf=0", "fast-decode=1", "scm=0"]
SETTINGS = {
    "x264, our default": x264(*OURS),
    **{f"The same with {change}": x264(*OURS, change) for change in X264_CHANGES},
    **{
        f"x264 {preset}, {rate}": x264(preset, rate)
        for preset in ("ultrafast", "superfast", "veryfast")
        for rate in ("crf=21", "qp=24")
    },
    "SVT-AV1 9, our default": svt_av1(9),
    **{f"The same with {change}": svt_av1(9, change) for change in AV1_CHANGES},
    **{f"SVT-AV1 {preset}": svt_av1(preset) for preset in (8, 10, 12)},
}


def run(bench: Bench) -> None:
    clips = bench.footage or sorted(bench.sample("ur5e", "--episodes", 1, "--steps", 28).rglob("*.mp4"))[:2]
    frames = 2 if bench.quick else 28
    report = bench.script("lerobot", "try_encoders.py", frames, json.dumps(list(SETTINGS.values())), *clips).report
    rows = {}
    for name, trials in zip(["lerobot's default", *SETTINGS], [report["lerobot"], *report["settings"]], strict=True):
        pairs = list(zip(trials, report["lerobot"], strict=True))
        gains = [ours["psnr"] - theirs["psnr"] for ours, theirs in pairs]
        sizes = [ours["bytes"] / theirs["bytes"] for ours, theirs in pairs]
        times = [mean(trial[key] for trial in trials) for key in ("encode_ms", "decode_ms")]
        rows[name] = [*times, mean(gains), min(gains), geometric_mean(sizes), max(sizes)]
    print_table(
        f"{len(clips)} clips of {frames} frames, a key frame every 2, with PyAV's encoders",
        ["Settings", "Coding, CPU ms", "Decoding, CPU ms", "dB over lerobot", "Worst", "Size over lerobot", "Worst"],
        [(name, *row) for name, row in rows.items()],
    )
    _, _, gain, _, size, _ = rows["x264, our default"]
    print_target("Decibels below lerobot's default", -gain, at_most=DECIBELS)
    print_target("Size over lerobot's default", size, at_most=SIZE)
