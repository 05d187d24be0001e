"""Recordings with a folder for each episode, in which every frame tells its number."""

import subprocess

import numpy as np

SIDE = 32
EPOCH = 1_700_000_000


def frames(count):
    """Each frame has its number in eight stripes, black or white."""
    bits = (np.arange(count)[:, None] >> np.arange(8)) & 1
    stripes = np.repeat(bits * 255, SIDE // 8, axis=1).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(stripes[:, None, :, None], (count, SIDE, SIDE, 3)))


def numbers_of(pictures):
    bits = pictures[:, SIDE // 2, 2 :: SIDE // 8, 1] > 127
    return (bits << np.arange(8)).sum(axis=1).tolist()


def film(path, count, fps=10, codec="libx264"):
    path.parent.mkdir(parents=True, exist_ok=True)
    source = f"-f rawvideo -pix_fmt rgb24 -s {SIDE}x{SIDE} -r {fps} -i -".split()
    command = ["ffmpeg", "-v", "error", "-y", *source, "-c:v", codec, "-pix_fmt", "yuv420p", path]
    subprocess.run(command, input=frames(count).tobytes(), check=True)
    return path


def decoded(video):
    """The pixels that FFmpeg's own command sees, which are the same only if the video was copied."""
    return subprocess.check_output(["ffmpeg", "-v", "error", "-i", video, "-f", "rawvideo", "-"])


def write_csv(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [list(columns), *rows]))
    return path


def recipe(folder, text):
    (folder / "recipe.toml").write_text(f"[source]\n{text}\n")
    return folder / "recipe.toml"
