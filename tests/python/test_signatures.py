"""Annotations are evaluated on demand, so a name imported only for type checkers fails only then."""

from inspect import getmembers, isfunction, signature

import pytest

import causalgp as cg


@pytest.mark.parametrize("name", cg.__all__)
def test_public_signatures_can_be_read(name):
    public = getattr(cg, name)
    functions = [public] if isfunction(public) else [each for _, each in getmembers(public, isfunction)]
    for function in functions:
        if function.__module__.startswith("causalgp") and not function.__name__.startswith("__"):
            assert "return" in function.__annotations__
            assert signature(function).return_annotation == function.__annotations__["return"]
