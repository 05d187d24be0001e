"""The parts of `robospool.lerobot` and `robospool-train`. Importing this does not import lerobot."""
