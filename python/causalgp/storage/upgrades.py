"""One step for each format version, which turns an object of that version into one of the next.

A step works on the decoded fields, whose own objects are already up to date. A field that was only
added needs no step if it has a default. The core block has a version of its own, which the core upgrades.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

type Fields = dict[str, Any]

# Version 1 named each class by where it then lived.
_VERSION_1_TAGS = {
    "causalgp.estimate.Estimate": "Estimate",
    "causalgp.gp.cmgp.CMGP": "CMGP",
    "causalgp.inputs.cohort.Cohort": "Cohort",
    "causalgp.inputs.columns.Column": "Cohort.Column",
    "causalgp.inputs.encoding.Block": "Cohort.Block",
    "causalgp.inputs.encoding.Encoding": "Cohort.Encoding",
    "causalgp.neural.balancing.BalancingNet": "BalancingNet",
    "causalgp.neural.network.Architecture": "BalancingNet.Architecture",
    "causalgp.propensity.adjustment.CovariateAdjustment": "CovariateAdjustment",
    "causalgp.propensity.aipw.AIPW": "AIPW",
    "causalgp.propensity.links.Links": "PropensityMatching.Links",
    "causalgp.propensity.matches.Matches": "PropensityMatching.Matches",
    "causalgp.propensity.matching_estimator.PropensityMatching": "PropensityMatching",
    "causalgp.propensity.neighbors.NearestNeighbors": "NearestNeighbors",
    "causalgp.propensity.stratification.Stratification": "Stratification",
    "causalgp.propensity.weighting.IPTW": "IPTW",
    "causalgp.storage.codec.NotSaved": "NotSaved",
}


def _from_version_1(tag: str, fields: Fields) -> None:
    match tag:
        case "Cohort" if "t" in fields:
            fields["arm"] = fields.pop("t").astype(np.int64)
            fields["draws_gaps"] = False


class _Step(NamedTuple):
    renamed: Mapping[str, str]  # The tags that changed.
    convert: Callable[[str, Fields], None]  # Takes the new tag, and changes the fields in place.


_STEPS = (_Step(_VERSION_1_TAGS, _from_version_1),)

FORMAT_VERSION = len(_STEPS) + 1


def current_tag(version: int, tag: str) -> str:
    for step in _STEPS[version - 1 :]:
        tag = step.renamed.get(tag, tag)
    return tag


def upgrade(version: int, tag: str, fields: Fields) -> Fields:
    """The fields of an object in a file of `version`, as the current version would have written them."""
    for step in _STEPS[version - 1 :]:
        tag = step.renamed.get(tag, tag)
        step.convert(tag, fields)
    return fields
