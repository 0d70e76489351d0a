"""Saving and loading fitted estimators."""

from causalgp.storage.atomic import atomic_write

__all__ = ["atomic_write"]
