"""Damaged, foreign and newer files, and writes that fail."""

import io
import json
import pickle
import struct
import sys
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import pytest
from make_files import VERSION_1, answers
from numpy.lib.format import write_array_header_1_0
from sklearn.base import clone

import causalgp as cg
from causalgp import schema
from causalgp.storage import FORMAT_VERSION, atomic_write, file

SAVED = (VERSION_1 / "neighbors.cgp").read_bytes()
HEADER = 20


@pytest.fixture
def load_bytes(tmp_path):
    def load(content):
        (tmp_path / "model.cgp").write_bytes(content)
        return cg.load(tmp_path / "model.cgp")

    return load


def with_member(name, content, compression=ZIP_STORED):
    """The saved file with one member of its archive replaced, and valid checksums."""
    result = io.BytesIO()
    result.write(SAVED[:HEADER])
    with ZipFile(io.BytesIO(SAVED)) as source, ZipFile(result, "w", compression) as target:
        for member in source.namelist():
            target.writestr(member, content if member == name else source.read(member))
    return result.getvalue()


def with_estimator(state):
    return with_member("estimator.json", json.dumps({"core_crc32": 0, "estimator": state}))


@pytest.mark.parametrize("content", [b"", b"age,weight\n1,2\n", pickle.dumps({"a": 1}), SAVED[HEADER:]])
def test_other_files_are_named_as_such(load_bytes, content):
    with pytest.raises(cg.InputError, match=r"model\.cgp' is not a saved causalgp estimator"):
        load_bytes(content)


def test_a_newer_file_asks_for_an_upgrade(load_bytes):
    with pytest.raises(cg.InputError, match=f"format version {FORMAT_VERSION + 1}.*upgrade causalgp"):
        load_bytes(SAVED[:8] + struct.pack("<I", FORMAT_VERSION + 1) + SAVED[12:])


def test_every_truncation_is_refused(load_bytes):
    for length in [*range(8, 24), *range(24, len(SAVED), 97), len(SAVED) - 1]:
        with pytest.raises(cg.InputError, match="damaged"):
            load_bytes(SAVED[:length])


@pytest.mark.parametrize("kind", ["neighbors", "cmgp_lmc"])
def test_a_flipped_bit_is_refused_or_changes_no_answer(load_bytes, kind):
    saved = (VERSION_1 / f"{kind}.cgp").read_bytes()
    expected, refused = answers(load_bytes(saved)), 0
    positions = [*range(HEADER), *np.random.default_rng(0).integers(len(saved), size=200)]
    for position in positions:
        damaged = bytearray(saved)
        damaged[position] ^= 1 << position % 8
        try:
            assert answers(load_bytes(damaged)) == expected  # Such as a date in the archive.
        except cg.InputError:
            refused += 1
    assert refused > 0.8 * len(positions)


@pytest.mark.parametrize(
    "name",
    [
        "this.Anything",
        "load",
        "CMGP.Anything",
        "collections.OrderedDict",
        "sklearn.linear_model.Ridge",
        "causalgp.__main__.main",
        "causalgp.storage.file.ZipFile",
        "causalgp.storage.file.load",
        "causalgp.propensity.absent.IPTW",
    ],
)
def test_only_the_packages_own_classes_are_loaded(load_bytes, name):
    with pytest.raises(cg.InputError, match="cannot load"):
        load_bytes(with_estimator({"object": [name, {}]}))
    assert not {"this", "causalgp.__main__"} & set(sys.modules)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ([1, 2], "holds no estimator"),
        ({"pickle": ""}, "unknown tag"),
        ({"array": 99}, "damaged"),
        ({"object": ["causalgp.inputs.cohort.Cohort", {}]}, "Cohort lacks y, arm"),
        ({"object": ["causalgp.propensity.weighting.IPTW", {"__class__": 1}]}, "has '__class__'"),
        ({"object": ["causalgp.propensity.weighting.IPTW", {"average_effect": 1}]}, "has 'average_effect'"),
        ({"object": ["IPTW", {"unheard_of_": 1}]}, "has 'unheard_of_'"),
    ],
)
def test_contents_that_make_no_sense_are_refused(load_bytes, state, message):
    with pytest.raises(cg.InputError, match=message):
        load_bytes(with_estimator(state))


def test_pickled_arrays_are_never_unpickled(load_bytes):
    member = io.BytesIO()
    np.save(member, np.array([{}], dtype=object), allow_pickle=True)
    with pytest.raises(cg.InputError, match="damaged"):
        load_bytes(with_member("0.npy", member.getvalue()))


def test_a_small_file_cannot_claim_much_memory(load_bytes):
    member = io.BytesIO()
    write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (2**50,)})
    with pytest.raises(cg.InputError, match="damaged"):
        load_bytes(with_member("0.npy", member.getvalue()))
    with pytest.raises(cg.InputError, match="compressed"):
        load_bytes(with_member("0.npy", b"", ZIP_DEFLATED))


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_save_leaves_the_earlier_file(load_bytes, tmp_path, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    model = load_bytes(SAVED)
    monkeypatch.setattr(file, "write_array", fail)
    with pytest.raises(failure):
        model.save(tmp_path / "model.cgp")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SAVED]


def test_an_attribute_that_is_not_data_is_named(load_bytes, tmp_path):
    model = load_bytes(SAVED)
    model.hook = print
    with pytest.raises(cg.InputError, match=r"NearestNeighbors\.hook cannot be saved"):
        model.save(tmp_path / "model.cgp")
    assert (tmp_path / "model.cgp").read_bytes() == SAVED


def test_learned_state_outside_the_schema_is_never_dropped_silently(load_bytes, tmp_path):
    model = load_bytes(SAVED)
    model.extra_ = 1
    with pytest.raises(cg.InputError, match="NearestNeighbors does not declare 'extra_'"):
        model.save(tmp_path / "model.cgp")


def test_a_users_own_attribute_is_kept(load_bytes, tmp_path):
    model = load_bytes(SAVED)
    model.study = "pilot"
    model.save(tmp_path / "model.cgp")
    assert cg.load(tmp_path / "model.cgp").study == "pilot"


def test_a_class_may_move_and_gain_options(load_bytes, monkeypatch):
    monkeypatch.setattr(schema, "_CLASSES", dict(schema._CLASSES))

    @schema.saved("NearestNeighbors")
    class Moved(cg.NearestNeighbors):
        def __init__(self, n_neighbors=1, *, metric="euclidean", treated=None):
            super().__init__(n_neighbors, treated=treated)
            self.metric = metric

    loaded = load_bytes(SAVED)
    assert type(loaded) is Moved and clone(loaded).metric == "euclidean"
    assert "n_neighbors=3" in repr(loaded)


def test_replacing_keeps_permissions_and_links(tmp_path):
    target, link = tmp_path / "private", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic_write(link) as stream:
        stream.write(b"new")
    assert link.is_symlink() and target.read_bytes() == b"new" and target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "failure"), [("absent/model.cgp", FileNotFoundError), ("", IsADirectoryError)]
)
def test_a_bad_path_is_named_as_the_user_gave_it(tmp_path, name, failure):
    with pytest.raises(failure) as caught, atomic_write(tmp_path / name):
        pass
    assert caught.value.filename == str(tmp_path / name)
