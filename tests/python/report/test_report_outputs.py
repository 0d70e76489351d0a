import csv
import json
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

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
        self.text += data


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
    np.testing.assert_allclose(cg.load(folder / "model.cgp").effect(analysis.covariates), written, atol=1e-7)
    summary = json.loads((folder / "summary.json").read_text("utf-8"))
    assert summary["average_effect"]["effect"] == analysis.average.value
    assert (summary["treated"], summary["covariates"]) == (MARKUP, [MATHS, MARKUP, SCRIPT])


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_earlier_outputs(analysis, folder, monkeypatch, failure):
    def fail(*_):
        raise failure

    before = {path: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(page, "render", lambda _: "another page")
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
    assert labels == list(analysis.averages["method"])

    estimate = plots.sorted_effects(analysis, Figure().add_subplot()).lines[0]
    np.testing.assert_allclose(estimate.get_ydata(), np.sort(analysis.effects["effect"]))
    with pytest.raises(cg.InputError, match="not among the main drivers"):
        plots.driver(analysis, name="t")
