"""The files of an analysis."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from causalgp.errors import InputError
from causalgp.files.output import csv_bytes, replaced_together
from causalgp.report import page
from causalgp.report.effects import labelled
from causalgp.report.figures import all_figures
from causalgp.report.findings import Findings
from causalgp.report.tables import all_tables, summary

OUTPUT_NAMES = ("report.html", "effects.csv", "summary.json", "tables-and-figures.zip", "model.cgp")
_BYTE_ORDER_MARK = "\ufeff".encode()  # Without it, Excel misreads labels that are not ASCII.
_READABLE_BY_ALL = 0o644 << 16


def output_paths(folder: Path) -> list[Path]:
    return [folder / name for name in OUTPUT_NAMES]


def write_outputs(findings: Findings, folder: Path, keep_rows: bool) -> None:
    if findings.model.inference_ == "exact" and not keep_rows:
        raise InputError("An exact model is made of its rows, so writing model.cgp needs keep_rows=True")
    with (
        replaced_together(output_paths(folder)) as (report, effects, numbers, exhibits, model),
        TemporaryDirectory() as scratch,
    ):
        figures = all_figures(findings)
        report.write(page.render(findings, figures).encode(errors="replace"))
        effects.write(csv_bytes(labelled(findings.effects, findings.identifiers)))
        text = json.dumps(summary(findings), indent=2, ensure_ascii=False, allow_nan=False)
        numbers.write(f"{text}\n".encode(errors="replace"))
        tables = {
            f"{name}.csv": _BYTE_ORDER_MARK + csv_bytes(table) for name, table in all_tables(findings).items()
        }
        _write_archive(exhibits, tables | {f"{name}.svg": svg for name, svg in figures.items()})
        findings.model.save(saved := Path(scratch) / "model.cgp", rows=keep_rows)
        with saved.open("rb") as stream:
            shutil.copyfileobj(stream, model)


def _write_archive(stream: BinaryIO, files: Mapping[str, bytes]) -> None:
    """An archive is replaced whole, so no earlier run's table is left. With no dates, it is reproducible."""
    with ZipFile(stream, "w") as archive:
        for name, content in files.items():
            entry = ZipInfo(name)
            entry.external_attr = _READABLE_BY_ALL
            archive.writestr(entry, content, ZIP_DEFLATED)
