"""Pickling the messages between the coordinator and its workers."""

import pickle
from contextlib import suppress

import cloudpickle


def pickled(message: object) -> bytes:
    """Return the bytes of a task or an outcome.

    The standard pickler is several times as fast as cloudpickle, but sends a class or a function only by its name.
    That is of no use for a lambda, or for anything in the user's script or notebook, which no worker imports.
    """
    if not cloudpickle.list_registry_pickle_by_value():
        with suppress(Exception):  # If cloudpickle cannot pickle it either, it says why.
            payload = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            if b"__main__" not in payload:
                return payload
    return bytes(cloudpickle.dumps(message))
