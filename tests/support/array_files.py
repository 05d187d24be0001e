"""HDF5 and Zarr datasets in each known layout, and their episodes as h5py and zarr read them.

An episode here is {robospool's name for a feature: its rows}.
"""

import io
import json

import h5py
import numcodecs
import numpy as np
import zarr
from PIL import Image

LENGTHS = [5, 7, 4]
ROBOMIMIC_NAMES = {"actions": "action", "rewards": "reward", "dones": "dones", "states": "states"}


def pictures(random, count):
    return random.integers(0, 256, (count, 18, 24, 3), dtype=np.uint8)


def jpeg_of(picture):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "JPEG")
    return np.frombuffer(file.getvalue(), np.uint8)


def decoded(row):
    return np.asarray(Image.open(io.BytesIO(bytes(row))))


def arrays_in(group):
    found = {}
    group.visititems(lambda path, node: found.update({path: node[()]}) if isinstance(node, h5py.Dataset) else None)
    return found


def write_robomimic(path, demos=12, instruction=None, state_size=6, **storage):
    random = np.random.default_rng(state_size)
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs["env_args"] = json.dumps({"env_name": "Lift", "env_kwargs": {"control_freq": 20}})
        if instruction:
            data.attrs["problem_info"] = json.dumps({"language_instruction": instruction})
        for number in range(demos):
            demo, steps = data.create_group(f"demo_{number}"), 3 + number % 4
            demo.attrs.update(
                num_samples=steps, model_file=f"<mujoco>{number}</mujoco>", init_state=np.ones(state_size)
            )
            for name, values in {
                "actions": random.normal(size=(steps, 7)),
                "rewards": random.normal(size=steps),
                "dones": np.arange(steps) == steps - 1,
                "states": random.normal(size=(steps, state_size)),
                "obs/joint_pos": random.normal(size=(steps, 7)).astype(np.float32),
                "obs/agentview_image": pictures(random, steps),
                "next_obs/agentview_image": pictures(random, steps),
            }.items():
                demo.create_dataset(name, data=values, **storage)
    return path


def read_robomimic(path, numbers=None):
    def name_of(stored, values):
        group, _, rest = stored.partition("obs/")
        return ROBOMIMIC_NAMES.get(stored) or f"{group}observation.{'images.' if values.ndim == 4 else ''}{rest}"

    with h5py.File(path) as file:
        demos = [arrays_in(file[f"data/demo_{n}"]) for n in numbers or range(len(file["data"]))]
    return [{name_of(stored, values): values for stored, values in demo.items()} for demo in demos]


def write_aloha(folder, padded_jpeg):
    random = np.random.default_rng(1)
    folder.mkdir()
    for number, steps in zip([1, 2, 10], LENGTHS, strict=True):
        with h5py.File(folder / f"episode_{number}.hdf5", "w") as file:
            file.attrs.update(sim=False, compress=padded_jpeg)
            for name in ["action", "observations/qpos", "observations/qvel"]:
                file[name] = random.normal(size=(steps, 14)).astype(np.float32)
            frames = pictures(random, steps)
            if padded_jpeg:
                files = [jpeg_of(frame) for frame in frames]
                file["compress_len"] = np.array([[len(one) for one in files]], np.float32)
                frames = np.stack([np.pad(one, (0, 1500 + number - len(one))) for one in files])
            file.create_dataset("observations/images/cam_high", data=frames, chunks=(1, *frames.shape[1:]))
    return folder


def read_aloha(folder):
    episodes = []
    for number in [1, 2, 10]:
        with h5py.File(folder / f"episode_{number}.hdf5") as file:
            frames = file["observations/images/cam_high"][()]
            if "compress_len" in file:  # Its recorder exchanges red and blue.
                frames = np.stack(list(map(decoded, frames)))[..., ::-1]
            episodes.append(
                {
                    "action": file["action"][()],
                    "observation.state": file["observations/qpos"][()],
                    "observation.qvel": file["observations/qvel"][()],
                    "observation.images.cam_high": frames,
                }
            )
    return episodes


def write_d4rl(path):
    random, rows = np.random.default_rng(2), np.arange(sum(LENGTHS))
    with h5py.File(path, "w") as file:
        for name, size in {"observations": 11, "actions": 3, "infos/qpos": 6}.items():
            values = random.normal(size=(len(rows), size)).astype(np.float32)
            file.create_dataset(name, data=values, chunks=(3, 2), compression="gzip")
        file.update(rewards=random.normal(size=len(rows)), terminals=rows == 4, timeouts=rows == 11)
        file.update({"metadata/algorithm": "SAC", "metadata/policy/fc0/weight": np.ones((4, 4))})
    return path


def cut(columns, ends):
    return [{name: rows[a:b] for name, rows in columns.items()} for a, b in zip([0, *ends], ends, strict=False)]


def read_d4rl(path):
    names = {"observations": "observation.state", "actions": "action", "rewards": "reward"}
    with h5py.File(path) as file:
        stored = {name: rows for name, rows in arrays_in(file).items() if not name.startswith("metadata/")}
    ends = sorted({*(np.flatnonzero(stored["terminals"] | stored["timeouts"]) + 1), len(stored["actions"])})
    return cut({names.get(name, name.replace("/", ".")): rows for name, rows in stored.items()}, ends)


# Python 3.10 has zarr 2, which knows no other format.
HAS_ZARR_3 = not zarr.__version__.startswith("2.")
FORMAT_2 = {"zarr_format": 2} if HAS_ZARR_3 else {}


def open_zarr(path, mode):
    store = zarr.storage.ZipStore(path, mode=mode) if path.suffix == ".zip" else str(path)
    return zarr.open_group(store, mode=mode, **FORMAT_2)


def add_zarr_array(group, name, values, **options):
    array = zarr.create(values.shape, dtype=values.dtype, store=group.store, path=name, **options, **FORMAT_2)
    array[...] = values


def write_replay_buffer(path, codec=None, picture_type=np.uint8, **more):
    random, rows = np.random.default_rng(3), sum(LENGTHS)
    root = open_zarr(path, "w")
    for name, values in {
        "data/action": random.normal(size=(rows, 2)).astype(np.float32),
        "data/state": random.normal(size=(rows, 5)),
        "data/img": pictures(random, rows).astype(picture_type),
        "meta/episode_ends": np.cumsum(LENGTHS),
        **more,
    }.items():
        add_zarr_array(root, name, values, chunks=(6, *values.shape[1:]), compressor=codec or numcodecs.Blosc("lz4"))
    root.store.close()
    return path


def read_replay_buffer(path):
    root, names = open_zarr(path, "r"), {"state": "observation.state", "img": "observation.images.img"}
    columns = {names.get(name, name): array[...] for name, array in root["data"].arrays()}
    return cut(columns, list(root["meta/episode_ends"][...]))


def assert_episodes(dataset, expected):
    """Every feature that is expected has exactly those values, and those types but for pictures."""
    assert len(dataset) == len(expected)
    for episode, wanted in zip(dataset, expected, strict=True):
        for name, rows in wanted.items():
            np.testing.assert_array_equal(episode[name], rows, err_msg=name, strict="images" not in name)
