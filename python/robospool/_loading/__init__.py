"""The parts of `Loader` that are in Python. The adapters and `robospool.lerobot` share them."""
