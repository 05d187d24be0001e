"""Adds the first episode of one dataset to another with robospool's Writer."""

import sys

import robospool

source, destination = sys.argv[1:]
with robospool.Writer(destination, append=True) as writer:
    writer.add_episode(robospool.open(source)[0])
