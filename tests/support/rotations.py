"""Rotations as matrices, in plain NumPy. Each function takes and gives one row for each step."""

import numpy as np


def from_vectors(vectors):
    """Rodrigues' formula."""
    angles = np.linalg.norm(vectors, axis=1)[:, None, None]
    cross = np.cross(np.eye(3), vectors[:, None]) / angles
    return np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross


def from_angles(angles):
    roll, pitch, yaw = (from_vectors(angles * axis) for axis in np.eye(3))
    return yaw @ pitch @ roll


def from_quaternions(xyzw):
    xyzw = np.float64(xyzw)
    sines = np.linalg.norm(xyzw[:, :3], axis=1, keepdims=True)
    return from_vectors(xyzw[:, :3] / sines * 2 * np.arctan2(sines, xyzw[:, 3:]))


def to_vectors(m):
    axes = np.c_[m[:, 2, 1] - m[:, 1, 2], m[:, 0, 2] - m[:, 2, 0], m[:, 1, 0] - m[:, 0, 1]]
    sines = np.linalg.norm(axes, axis=1, keepdims=True)
    return axes / sines * np.arctan2(sines, np.trace(m, axis1=1, axis2=2)[:, None] - 1)


def to_angles(m):
    return np.c_[np.arctan2(m[:, 2, 1], m[:, 2, 2]), -np.arcsin(m[:, 2, 0]), np.arctan2(m[:, 1, 0], m[:, 0, 0])]


def to_quaternions(m):
    vectors = to_vectors(m)
    angles = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.c_[vectors / angles * np.sin(angles / 2), np.cos(angles / 2)]
