"""Runs lerobot's own trainer, in this process."""

import sys
from unittest import mock

from lerobot.scripts import lerobot_train

TINY_ACT = {
    "type": "act",
    "device": "cpu",
    "push_to_hub": "false",
    "pretrained_backbone_weights": "null",
    "dim_model": 16,
    "n_heads": 2,
    "dim_feedforward": 16,
    "n_encoder_layers": 1,
    "n_vae_encoder_layers": 1,
    "chunk_size": 4,
    "n_action_steps": 4,
}


def train(path, output, steps):
    """`lerobot-train` with a tiny ACT. Returns each step's loss, and the shapes of the policy's features."""
    arguments = [f"--policy.{name}={value}" for name, value in TINY_ACT.items()]
    arguments += ["--dataset.repo_id=local/dataset", f"--dataset.root={path}", f"--output_dir={output}"]
    arguments += [f"--steps={steps}", "--batch_size=2", "--num_workers=0"]
    arguments += ["--save_checkpoint=false", "--trackio.enable=false"]
    update_policy, seen = lerobot_train.update_policy, []

    def watched(tracker, policy, *rest, **options):
        result = update_policy(tracker, policy, *rest, **options)
        features = policy.config.input_features | policy.config.output_features
        seen.append({"loss": result[0].loss.val, "shapes": {name: tuple(one.shape) for name, one in features.items()}})
        return result

    command_line = mock.patch.object(sys, "argv", ["lerobot-train", *arguments])
    with command_line, mock.patch.object(lerobot_train, "update_policy", watched):
        lerobot_train.train()
    return seen
