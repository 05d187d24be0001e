"""robospool and the libraries that it lives beside, each put to work in one process. Nothing is imported until then.

Each `by_` function tells what it read of the sources, by its key in read_everything()'s answer, and the values.
They are lists, since NumPy 1 and 2 pickle arrays differently.
"""

import sys


def has_imported(module):
    return module in sys.modules


def read_everything(sources, camera, output):
    """It also encodes, in every codec."""
    import robospool

    for codec in ("h264", "hevc", "av1"):
        robospool.convert(sources / "rlds", output / codec, to="lerobot", codec=codec)
        assert robospool.diff(sources / "rlds", output / codec).same
    lerobot = robospool.open(sources / "lerobot")[0]
    return {
        "actions": lerobot["action"].tolist(),
        "video pictures": lerobot[camera].tolist(),
        "jpeg pictures": robospool.open(sources / "rlds")[0][camera].tolist(),
        "hdf5 actions": robospool.open(sources / "takes.hdf5")[0]["action"].tolist(),
    }


def table_in(sources):
    return str(next((sources / "lerobot/data").rglob("*.parquet")))


def video_in(sources, camera):
    return str(next((sources / "lerobot/videos" / camera).rglob("*.mp4")))


def by_pyarrow(sources, camera):
    import pyarrow.parquet

    return "actions", pyarrow.parquet.read_table(table_in(sources))["action"].to_pylist()


def by_datasets(sources, camera):
    import datasets

    return "actions", list(datasets.Dataset.from_parquet(table_in(sources))["action"])


def by_pyav(sources, camera):
    import av

    with av.open(video_in(sources, camera)) as container:
        return "video pictures", [frame.to_ndarray(format="rgb24").tolist() for frame in container.decode(video=0)]


def by_torchcodec(sources, camera):
    from torchcodec.decoders import VideoDecoder

    return "video pictures", VideoDecoder(video_in(sources, camera), dimension_order="NHWC")[:].tolist()


def by_opencv(sources, camera):
    import cv2

    capture, pictures = cv2.VideoCapture(video_in(sources, camera)), []
    while (picture := capture.read()[1]) is not None:
        pictures.append(picture[..., ::-1].tolist())
    return "video pictures", pictures


def by_h5py(sources, camera):
    import h5py

    with h5py.File(sources / "takes.hdf5") as file:
        return "hdf5 actions", file["data/demo_0/actions"][...].tolist()


def by_tensorflow(sources, camera):
    import tensorflow as tf

    record = next(iter(tf.data.TFRecordDataset(str(min((sources / "rlds").glob("*.tfrecord*"))))))
    features = tf.train.Example.FromString(record.numpy()).features.feature
    files = features[f"steps/observation/{camera.rsplit('.', 1)[1]}"].bytes_list.value
    return "jpeg pictures", [tf.io.decode_jpeg(file, dct_method="INTEGER_ACCURATE").numpy().tolist() for file in files]


def with_robospool(dataset, camera):
    """The first episode's actions and pictures."""
    import robospool

    episode = robospool.open(dataset)[0]
    return episode["action"], episode[camera]


def train(*arguments):
    """Runs robospool-train. Returns the keys and shapes of each batch that reached the policy, and its loss."""
    from lerobot.policies.act.modeling_act import ACTPolicy

    from robospool.train import main

    seen, forward = [], ACTPolicy.forward

    def watched(policy, batch):
        loss, details = forward(policy, batch)
        seen.append(({key: tuple(value.shape) for key, value in batch.items() if hasattr(value, "shape")}, loss.item()))
        return loss, details

    ACTPolicy.forward = watched
    sys.argv = ["robospool-train", *map(str, arguments)]
    try:
        main()
    except SystemExit as stop:
        raise RuntimeError(stop.code) from stop
    return seen
