"""A cluster that lasts as long as this process, and robospool.ray as a user calls it."""

from ray.cluster_utils import Cluster

import robospool.ray

NODE = {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1", "include_dashboard": False}
cluster = Cluster()


def start():
    cluster.add_node(**NODE)
    cluster.add_node(**NODE)
    return cluster.address


def kill_second_node():
    [node] = cluster.worker_nodes
    cluster.remove_node(node, allow_graceful=False)


def convert(source, destination, **options):
    return robospool.ray.convert(source, destination, address=cluster.address, **options).episodes


def convert_mapped(source, destination, scale):
    view = robospool.open(source).select([4, 1, 2]).map(lambda episode: {"scaled": episode["action"] * scale})
    return convert(view, destination, part_episodes=1)


def read(source, **options):
    return [dict(row) for row in robospool.ray.read(source, **options).take_all()]
