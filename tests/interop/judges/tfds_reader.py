"""What TensorFlow Datasets reads from an RLDS folder, as plain Python and NumPy values."""

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds
from google.protobuf.json_format import MessageToDict

tfds.core.utils.gcs_utils._is_gcs_disabled = True


def read(path, encoded=False):
    """{split: [episode]} in shard order. An episode is a nested dict, and its "steps" a list of nested dicts.

    Text is bytes, and ragged values are nested lists. With `encoded`, a step's pictures are the bytes of their files.
    """
    builder = tfds.builder_from_directory(str(path))
    options = {
        "read_config": tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False),
        "decoders": {"steps": _skip_pictures(builder.info.features["steps"].feature)} if encoded else None,
    }
    return {
        name: [_plain(episode) for episode in builder.as_dataset(split=name, **options)] if split.num_examples else []
        for name, split in builder.info.splits.items()
    }


def read_undecoded(name, data_dir):
    """Each training episode's steps as dlimp takes them: found by name, and as one array for each leaf."""
    episodes = tfds.builder(name, data_dir=str(data_dir)).as_dataset(
        split="train",
        decoders={"steps": tfds.decode.SkipDecoding()},
        read_config=tfds.ReadConfig(interleave_cycle_length=1, try_autocache=False),
    )
    return [_plain(episode["steps"]) for episode in episodes]


def features(path):
    """{key: {"kind", "dtype", "shape"}} for each leaf, with "names" for a label. Sequences add to the shape."""
    root = tfds.builder_from_directory(str(path)).info.features
    return dict(_leaves(root, (), ()))


def declaration(path):
    """All that TFDS keeps of features.json: classes, encodings and descriptions too."""
    return MessageToDict(tfds.builder_from_directory(str(path)).info.features.to_proto())


def slices(path, expressions):
    """For each split expression, its episodes as (shard's name, position in it), or None if TFDS refuses it."""
    splits = tfds.builder_from_directory(str(path)).info.splits

    def episodes(expression):
        try:
            pieces = splits[expression].file_instructions
        except (ValueError, NotImplementedError):
            return None
        chosen = [(one.basename(), range(one.skip, one.examples_in_shard), one.take) for one in pieces]
        return [(name, i) for name, rest, take in chosen for i in (rest if take < 0 else rest[:take])] or None

    return {expression: episodes(expression) for expression in expressions}


def info(path):
    """The dataset's name, version and description, its metadata.json, and the episodes in each shard."""
    found = tfds.builder_from_directory(str(path)).info
    return {
        "name": found.name,
        "version": str(found.version),
        "description": found.description,
        "metadata": dict(found.metadata or {}),
        "shards": {name: list(split.shard_lengths) for name, split in found.splits.items()},
    }


def credits_of(path):
    found = tfds.builder_from_directory(str(path)).info
    return {"license": found.redistribution_info.license, "citation": found.citation, "homepage": found.homepage}


def _leaves(feature, names, lengths):
    if isinstance(feature, tfds.features.FeaturesDict):
        for name, child in feature.items():
            yield from _leaves(child, (*names, name), lengths)
    elif isinstance(feature, tfds.features.Sequence):
        yield from _leaves(feature.feature, names, lengths if names == ("steps",) else (*lengths, feature._length))
    else:
        dtype = np.dtype(feature.np_dtype)
        leaf = {
            "kind": type(feature).__name__,
            "dtype": "string" if dtype.kind in "OSU" else dtype.name,
            "shape": (*lengths, *feature.shape),
        }
        if isinstance(feature, tfds.features.ClassLabel | tfds.features.LabeledImage):
            leaf["names"] = feature.names
        yield "/".join(names), leaf


def _skip_pictures(feature):
    if isinstance(feature, tfds.features.Image):
        return tfds.decode.SkipDecoding()
    if isinstance(feature, tfds.features.FeaturesDict):
        return {name: decoder for name, child in feature.items() if (decoder := _skip_pictures(child))}
    return None


def _plain(value):
    if isinstance(value, dict):
        return {name: _plain(child) for name, child in value.items()}
    if isinstance(value, tf.data.Dataset):
        return [_plain(step) for step in value]
    if isinstance(value, tf.RaggedTensor):
        return value.to_list()
    return value.numpy()
