import ast
import csv
import json
from base64 import b64decode
from graphlib import TopologicalSorter
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import causalgp as cg
from causalgp.report import Captions, analyze, page, plots

MARKUP, MATHS, FORMULA, SCRIPT = "<script>x</script>", r"$\bad{ & $", "=1+1", "年齢"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += f"{data} "


@pytest.fixture(scope="module")
def analysis():
    rng, n = np.random.default_rng(0), 200
    data = pd.DataFrame(
        {
            MATHS: rng.standard_normal(n),
            MARKUP: rng.choice([MATHS, MARKUP, "bell\a"], n),
            SCRIPT: pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "t": rng.choice([MARKUP, "none"], n),
            FORMULA: [f"=A{row}" for row in range(n)],
        }
    )
    data["<y>"] = data[MATHS] * (data["t"] == MARKUP) + rng.standard_normal(n)
    return analyze(
        data,
        treatment="t",
        treated=MARKUP,
        outcome="<y>",
        covariates=[MATHS, MARKUP, SCRIPT],
        identifiers=[FORMULA],
        captions=Captions(title=MARKUP, unit=MATHS),
        model=cg.CMGP(kernel="rbf"),
    )


@pytest.fixture(scope="module")
def folder(analysis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "new"
    analysis.write(folder)
    return folder


def test_the_page_is_self_contained_and_names_stay_text(folder):
    html = Page((folder / "report.html").read_text("utf-8"))
    assert not html.tags & {"script", "link", "y"}
    assert all(address.startswith(("#", "data:image/svg+xml")) for address in html.addresses)
    assert f"{MATHS}, {MARKUP}, {SCRIPT}" in html.text

    images = [b64decode(address.split(",")[1]) for address in html.addresses if address.startswith("data:")]
    assert len(images) == 7
    drawn = {text for image in images for text in ElementTree.fromstring(image).itertext()}
    assert {MATHS, MARKUP, SCRIPT, f"Effect ({MATHS})"} <= drawn


def test_the_files_agree_with_the_analysis(analysis, folder):
    with (folder / "effects.csv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    assert [row[f"'{FORMULA}"] for row in rows] == [f"'=A{row}" for row in range(200)]
    written = [float(row["effect"]) for row in rows]
    np.testing.assert_allclose(written, analysis.effects["effect"], rtol=1e-9)
    np.testing.assert_allclose(cg.load(folder / "model.cgp").effect(analysis.covariates), written, atol=1e-4)
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    assert summary["average_effect"]["effect"] == analysis.average.value
    assert (summary["treated"], summary["covariates"]) == (MARKUP, [MATHS, MARKUP, SCRIPT])


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_earlier_outputs(analysis, folder, monkeypatch, failure):
    def fail(*_, **__):
        raise failure

    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(page, "render", lambda *_: "another page")
    monkeypatch.setattr(cg.CMGP, "save", fail)
    with pytest.raises(type(failure)):
        analysis.write(folder)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_plots_draw_their_tables_on_the_given_axes(analysis):
    ax = Figure().add_subplot()
    assert plots.forest(analysis, ax) is ax
    lines, points = ax.collections
    np.testing.assert_allclose(points.get_offsets()[:, 0], analysis.averages["effect"])
    np.testing.assert_allclose(np.array(lines.get_segments())[..., 0], analysis.averages[["lower", "upper"]])
    labels = [ax.get_yticklabels()[int(row)].get_text() for row in points.get_offsets()[:, 1]]
    assert [label.removesuffix(" †") for label in labels] == list(analysis.averages["method"])

    units, first = analysis.units, analysis.averages.iloc[0]
    printed = {text.get_text() for text in ax.texts}
    assert {f"{units.number(first.effect)} ({units.span(first.lower, first.upper)})", "200"} <= printed

    estimate = plots.sorted_effects(analysis, Figure().add_subplot()).lines[0]
    np.testing.assert_allclose(
        estimate.get_ydata(), np.sort(analysis.effects["effect"]).reshape(-1, 5).mean(1)
    )
    with pytest.raises(cg.InputError, match="not among the main drivers"):
        plots.driver(analysis, name="t")


def test_the_archive_has_what_the_page_names(analysis, folder):
    named = {
        word
        for word in Page((folder / "report.html").read_text("utf-8")).text.split()
        if word[-4:] in (".csv", ".svg")
    }
    with ZipFile(folder / "tables-and-figures.zip") as archive:
        assert named - {"effects.csv"} <= set(archive.namelist())
        assert {"table-one.csv", "forest.svg"} <= named
        averages = pd.read_csv(archive.open("averages.csv"))
    np.testing.assert_allclose(averages["effect"], analysis.averages["effect"])


def test_the_model_holds_rows_only_on_request(analysis, folder, tmp_path):
    with pytest.raises(cg.InputError, match="rows"):
        cg.load(folder / "model.cgp").average_effect()
    analysis.write(tmp_path, keep_rows=True)
    assert cg.load(tmp_path / "model.cgp").average_effect().value == pytest.approx(analysis.average.value)


def test_an_exact_model_is_never_written_unasked(analysis, tmp_path):
    data = analysis.covariates.assign(t=analysis.model.cohort_.arm, y=analysis.model.cohort_.y).head(40)
    model = cg.CMGP(kernel="rbf", inference="exact")
    exact = analyze(data, treatment="t", outcome="y", covariates=[MATHS], model=model)
    with pytest.raises(cg.InputError, match="keep_rows=True"):
        exact.write(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_modules_import_in_one_direction():
    imports = {}
    for path in Path(page.__file__).parent.glob("[a-z]*.py"):
        nodes = [
            node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)
        ]
        names = [f"{node.module}.{alias.name}".split(".") for node in nodes for alias in node.names]
        imports[path.stem] = {name[2] for name in names if name[:2] == ["causalgp", "report"]}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("findings") < order.index("outputs") < order.index("analysis")
