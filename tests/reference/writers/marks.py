"""Numbers and pictures that say where they belong. Throughout, e is the episode and t the step.

A picture is a grid of 4 rows by 8 columns. Each of the first three rows spells a byte, its highest bit on the left,
and the last row holds known colours. The centres of the cells survive lossy coding.
"""

import math

import numpy as np

RED, GREEN, BLUE, GREY = (255, 0, 0), (0, 255, 0), (0, 0, 255), (128, 128, 128)


def positions(*shape):
    """Each element's row-major number, which the formulas call d."""
    return np.arange(math.prod(shape)).reshape(shape)


def values(k, e, t, *shape, dtype=np.float32):
    """1000k + 100e + t + d/1024, which float32 holds exactly. k tells a dataset's features apart."""
    return (1000 * k + 100 * e + t + positions(*shape) / 1024).astype(dtype)


def bits(three_bytes):
    return np.unpackbits(np.uint8(three_bytes)).reshape(3, 8)


def enlarged(cells, height, width):
    return cells[4 * np.arange(height) // height][:, 8 * np.arange(width) // width]


def grid(three_bytes, colours, height, width):
    cells = np.empty((4, 8, 3), np.uint8)
    cells[:3], cells[3] = 255 * bits(three_bytes)[..., None], colours
    return enlarged(cells, height, width)


def picture(e, t, camera, height, width):
    """The picture of the RLDS and Hugging Face datasets."""
    return grid([e, t, camera], np.repeat([RED, GREEN, BLUE, GREY], 2, axis=0), height, width)
