"""Saving and loading fitted estimators, in a format that holds data and never code."""

from causalgp.storage.atomic import atomic_write
from causalgp.storage.codec import NotSaved
from causalgp.storage.file import load, save
from causalgp.storage.upgrades import FORMAT_VERSION

__all__ = ["FORMAT_VERSION", "NotSaved", "atomic_write", "load", "save"]
