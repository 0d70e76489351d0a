"""From a file and the user's choice of columns to the data of a study, or to new rows for a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from causalgp.errors import InputError, warn
from causalgp.files.columns import ColumnParser, spelling_key
from causalgp.files.identifiers import is_named_identifier, is_unnamed_identifier
from causalgp.files.table import ReadOptions, find_column, read_table
from causalgp.inputs.columns import Column


@dataclass(frozen=True)
class Roles:
    """Each is the command-line option of the same name. No `covariates` means every other column."""

    treatment: str
    outcome: str
    covariates: Sequence[str] = ()
    exclude: Sequence[str] = ()
    id: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()


@dataclass(frozen=True)
class Study:
    """`data` has the typed treatment, outcome and covariates, and the identifiers as text."""

    data: pd.DataFrame
    treatment: str
    outcome: str
    covariates: list[str]
    identifiers: list[str]
    left_out: dict[str, str]  # The reason, for each other column that is not a covariate.

    def covariate(self, name: str) -> str:
        return find_column(name, self.covariates, "covariate")


def read_study(path: str | Path, roles: Roles, options: ReadOptions | None = None) -> Study:
    table = read_table(path, [roles.treatment, roles.outcome], options)
    parser = ColumnParser(table)
    treatment, outcome = table.find(roles.treatment), table.find(roles.outcome)
    chosen, excluded, ids, kept, categorical = (
        [table.find(name) for name in names]
        for names in (roles.covariates, roles.exclude, roles.id, roles.keep, roles.categorical)
    )
    _require_one_role_each([[treatment], [outcome], [*chosen, *kept], [*excluded, *ids]])

    def parse(name: str) -> pd.Series:
        return parser.labels(name) if name in categorical else parser.parse(name)

    data = {treatment: parse(treatment), outcome: parse(outcome)}
    left_out = {}
    for name in table.cells.columns.difference([treatment, outcome], sort=False):
        vouched_for = name in (*chosen, *kept, *categorical)
        if name in excluded:
            left_out[name] = "excluded"
        elif name in ids or (not vouched_for and is_named_identifier(name, parser)):
            left_out[name] = "identifier"
        elif chosen and not vouched_for:
            left_out[name] = "not chosen"
        elif (values := parse(table.find(name))).isna().all():
            left_out[name] = "empty"
            warn(f"Column {name!r} is empty and was left out.")
        elif not vouched_for and is_unnamed_identifier(name, values):
            left_out[name] = "identifier"
        else:
            data[name] = _as_category(values) if pd.api.types.is_string_dtype(values) else values
    covariates = list(data)[2:]
    if not covariates:
        raise InputError("No covariates are left to adjust for.")

    identifiers = [name for name, reason in left_out.items() if reason == "identifier"]
    for name in identifiers:
        if name not in ids and not chosen:
            warn(f"Column {name!r} looks like an identifier and was left out. To adjust for it, use --keep.")
        data[name] = parser.labels(name)
        if repeats := data[name].dropna().duplicated().sum():
            warn(
                f"{repeats:,} rows repeat an earlier value of {name!r}. Rows are taken to be independent, "
                "so the intervals are too narrow if one person has several."
            )
    return Study(pd.DataFrame(data), treatment, outcome, covariates, identifiers, left_out)


def read_new_rows(
    path: str | Path, columns: Sequence[Column], ids: Sequence[str] = (), options: ReadOptions | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The covariates, typed and spelled as in a model's `columns`, and the identifiers."""
    table = read_table(path, [column.name for column in columns], options)
    parser = ColumnParser(table)
    covariates = {}
    for column in columns:
        name = table.find(column.name)
        if column.kind == "category":
            covariates[column.name] = _respell(parser.labels(name), column.levels)
        else:
            covariates[column.name] = parser.parse_as(name, column.kind)
    identifiers = [table.find(name) for name in ids] or [
        name for name in table.cells if name not in covariates and is_named_identifier(name, parser)
    ]
    labels = {name: parser.labels(name) for name in identifiers}
    return pd.DataFrame(covariates), pd.DataFrame(labels, index=table.cells.index)


def _as_category(labels: pd.Series) -> pd.Series:
    levels = sorted(labels.dropna().unique(), key=lambda label: (label.casefold(), label))
    return labels.astype(pd.CategoricalDtype(levels))


def _respell(labels: pd.Series, levels: Sequence[str]) -> pd.Series:
    known = {spelling_key(level): level for level in levels}
    spelling = {
        label: label if label in levels else known.get(spelling_key(label), label)
        for label in labels.dropna().unique()
    }
    return labels.map(spelling)


def _require_one_role_each(roles: list[list[str]]) -> None:
    seen: set[str] = set()
    for names in roles:
        if twice := seen.intersection(names):
            raise InputError(f"Column {min(twice)!r} is given two roles. Name it in one option only.")
        seen.update(names)
