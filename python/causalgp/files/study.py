"""From a file and the user's choice of columns to the data of a study, or to new rows for a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd
from pandas.api.types import is_string_dtype

from causalgp.errors import InputError, warn
from causalgp.files.checks import check_repeats, describe_strays, refuse_strays
from causalgp.files.columns import ColumnParser, spelling_key
from causalgp.files.formats import read_table
from causalgp.files.identifiers import has_identifier_name, is_named_identifier, is_unnamed_identifier
from causalgp.files.table import ReadOptions, Table, find_column, fold
from causalgp.inputs.columns import Column
from causalgp.inputs.events import as_event
from causalgp.inputs.labels import EVIDENT_ARMS, label_key
from causalgp.inputs.limits import MAX_COLUMNS

_SINGLE_ROLES = ("treatment", "outcome", "event", "exposure", "clusters", "weights", "probability")
_LISTS = ("covariates", "exclude", "id", "keep", "categorical")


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
    event: str | None = None
    exposure: str | None = None
    clusters: str | None = None
    weights: str | None = None
    probability: str | float | None = None  # Of assignment: a column, or one number for every row.
    treated: str | None = None
    control: str | None = None
    event_value: str | None = None

    @property
    def columns(self) -> dict[str, str]:
        """The column of each single role that has one."""
        return {role: name for role in _SINGLE_ROLES if isinstance(name := getattr(self, role), str)}


@dataclass(frozen=True)
class Study:
    """`data` has the typed columns of every role and the covariates, and the identifiers as text."""

    data: pd.DataFrame
    treatment: str
    outcome: str
    covariates: list[str]
    identifiers: list[str]  # Only those that the user named.
    left_out: dict[str, str]  # The reason, for each column that has no role and is not a covariate.
    event: str | None = None
    exposure: str | None = None
    clusters: str | None = None
    weights: str | None = None
    probability: str | float | None = None
    treated: str | None = None  # With `control`, spelled as in `data`.
    control: str | None = None
    event_value: str | None = None  # What 1 stands for in the event column, or else in the outcome.
    labels: dict[str, str] = field(default_factory=dict)  # The file's variable labels.

    def covariate(self, name: str) -> str:
        return find_column(name, self.covariates, "covariate")


def read_study(path: str | Path, roles: Roles, options: ReadOptions | None = None) -> Study:
    options = options or ReadOptions()
    table = read_table(path, list(roles.columns.values()), options, partial(_check_width, roles))
    roles = _as_in_file(roles, table)
    parser = ColumnParser(table, options, roles.keep)
    data, event_value = _read_roles(roles, parser)
    assigned = data[roles.treatment].notna()
    used = assigned & data[roles.outcome].notna()
    if not used.any():
        raise InputError(f"None of the {len(used):,} rows has both {roles.treatment!r} and {roles.outcome!r}")
    covariates, left_out = _read_covariates(table, roles, parser, used)
    data |= covariates

    for name, column in data.items():
        if name not in (roles.treatment, roles.probability, *roles.keep):
            refuse_strays(column[assigned])
    if roles.clusters is None:
        check_repeats(pd.DataFrame(data)[used])
        for name in (name for name, reason in left_out.items() if reason == "identifier"):
            if name in roles.id or has_identifier_name(name):
                _note_repeated_people(parser.labels(name)[used])
    identifiers = list(dict.fromkeys(roles.id))
    treated, control = _arms(roles, data[roles.treatment], parser)
    return Study(
        pd.DataFrame(data | {name: parser.labels(name) for name in identifiers}),
        covariates=list(covariates),
        identifiers=identifiers,
        left_out=left_out,
        treated=treated,
        control=control,
        event_value=event_value,
        labels={name: label for name, label in table.variable_labels.items() if name in data},
        **{role: getattr(roles, role) for role in _SINGLE_ROLES},
    )


def read_new_rows(
    path: str | Path, columns: Sequence[Column], ids: Sequence[str] = (), options: ReadOptions | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The covariates, typed and spelled as in a model's `columns`, and the columns that `ids` names."""
    options = options or ReadOptions()
    table = read_table(path, [column.name for column in columns], options)
    parser = ColumnParser(table, options)
    covariates = {}
    for column in columns:
        name = table.find(column.name)
        if column.kind == "category":
            covariates[column.name] = _respell(parser.labels(name), column.levels, parser.value_labels(name))
        else:
            covariates[column.name] = parser.parse_as(name, column.kind)
            if fault := describe_strays(covariates[column.name]):  # It spoils only its own rows' effects.
                warn(fault)
    labels = {name: parser.labels(name) for name in map(table.find, ids)}
    return pd.DataFrame(covariates), pd.DataFrame(labels, index=table.cells.index)


def _check_width(roles: Roles, names: list[str]) -> None:
    spoken_for = set(map(fold, [*roles.columns.values(), *roles.exclude, *roles.id]))
    others = (name for name in names if fold(name) not in spoken_for and not has_identifier_name(name))
    if (count := len(roles.covariates or list(others))) > MAX_COLUMNS:
        raise InputError(
            f"There are {count:,} covariates; the limit is {MAX_COLUMNS:,}. Choose some with --covariates."
        )


def _as_in_file(roles: Roles, table: Table) -> Roles:
    """The roles, with each column spelled as the file has it."""
    single = {role: table.find(name) for role, name in roles.columns.items()}
    lists = {role: [table.find(name) for name in getattr(roles, role)] for role in _LISTS}
    roles = replace(roles, **single, **lists)  # type: ignore[arg-type]
    copied = [name for name in roles.id if name != roles.clusters]
    kept = [name for name in roles.keep if name not in single.values()]
    seen: set[str] = set()
    for names in [
        *([name] for name in single.values()),
        [*roles.covariates, *kept],
        [*roles.exclude, *copied],
    ]:
        if twice := seen.intersection(names):
            raise InputError(f"Column {min(twice)!r} is given two roles. Name it in one option only.")
        seen.update(names)
    return roles


def _read_roles(roles: Roles, parser: ColumnParser) -> tuple[dict[str, pd.Series], str | None]:
    """The columns of the single roles, and the value that became 1 in the one that holds events."""
    data, event_value = {}, None
    for role, name in roles.columns.items():
        if role == "clusters" or name in roles.categorical:
            data[name] = parser.labels(name)
        elif role == "treatment" or name == (roles.event or roles.outcome):
            data[name] = parser.parse(name)
        else:
            data[name] = parser.amounts(name)
        if name == (roles.event or roles.outcome):
            if parser.value_labels(name) and data[name].nunique() > 2:
                data[name] = parser.amounts(name)
            if roles.exposure is None:
                event_value = _positive(roles.event_value, data[name], parser)
                data[name] = as_event(data[name], event_value, "--event-value")
    return data, event_value


def _arms(roles: Roles, treatment: pd.Series, parser: ColumnParser) -> tuple[str | None, str | None]:
    """The treated and the control value."""
    if roles.control is None:
        return _positive(roles.treated, treatment, parser), None
    treated = roles.treated and _positive(roles.treated, treatment, parser)
    return treated, _positive(roles.control, treatment, parser)


def _positive(given: str | None, values: pd.Series, parser: ColumnParser) -> str | None:
    """The label that the user named, or named by its code. By default it is that of the code 1 beside 0,
    unless the labels speak for themselves.
    """
    labels = parser.value_labels(str(values.name))
    if not (labels and is_string_dtype(values)):
        return given
    found = set(map(label_key, values.dropna().unique()))
    if given is not None:
        return given if label_key(given) in found else labels.get(given, given)
    is_zero_one = found == {label_key(labels.get(code, code)) for code in "01"}
    return labels.get("1", "1") if is_zero_one and found not in map(set, EVIDENT_ARMS) else None


def _read_covariates(
    table: Table, roles: Roles, parser: ColumnParser, used: pd.Series
) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """The covariates, and the reason for each other column that has no role."""
    covariates, left_out = {}, {}
    vouched_for = {*roles.covariates, *roles.keep, *roles.categorical}
    for name in table.cells.columns.difference(list(roles.columns.values()), sort=False):
        vouched = name in vouched_for
        if name in roles.exclude:
            left_out[name] = "excluded"
        elif name in roles.id:
            left_out[name] = "identifier"
        elif roles.covariates and not vouched:
            left_out[name] = "not chosen"
        elif not vouched and is_named_identifier(name, parser):
            left_out[name] = _note_identifier(name)
        else:
            values = parser.labels(name) if name in roles.categorical else parser.parse(table.find(name))
            if values[used].isna().all():
                left_out[name] = "empty"
                warn(f"Column {name!r} is empty in the rows used, and was left out.")
            elif not vouched and is_unnamed_identifier(name, values):
                left_out[name] = _note_identifier(name)
            else:
                covariates[name] = parser.category(values) if is_string_dtype(values) else values
    if not covariates:
        raise InputError("No covariates are left to adjust for.")
    return covariates, left_out


def _note_identifier(name: str) -> str:
    warn(f"Column {name!r} looks like an identifier and was left out. --id copies it; --keep adjusts for it.")
    return "identifier"


def _note_repeated_people(labels: pd.Series) -> None:
    if repeats := labels.dropna().duplicated().sum():
        warn(
            f"An earlier value of {labels.name!r} is repeated in {repeats:,} of the rows used. Rows are "
            "taken to be independent, so if one person has several, name the column in --clusters."
        )


def _respell(labels: pd.Series, levels: Sequence[str], value_labels: dict[str, str]) -> pd.Series:
    """A label matches a level in another spelling too, or by its code."""
    known = {spelling_key(level): level for level in levels}
    known = {spelling_key(label): code for code, label in value_labels.items() if code in levels} | known
    spelling = {
        label: label if label in levels else known.get(spelling_key(label), label)
        for label in labels.dropna().unique()
    }
    return labels.map(spelling)
