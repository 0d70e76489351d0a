"""The tables of docs/performance.md. Each is a function of the published data's folder, if one is given."""

from timings import answers, fits, inputs, interfaces, large, other_estimators, paper_model

_USUAL = (
    fits.boosting,
    fits.peers,
    fits.sampling,
    answers.intervals,
    paper_model.gradients,
    interfaces.wide_command,
    interfaces.interfaces,
    large.million,
    large.large_forest,
    large.partitions,
    paper_model.authors_package,
    other_estimators.matching,
)
_ON_REQUEST = (
    paper_model.gpy,
    other_estimators.matching_growth,
    other_estimators.weighting,
    other_estimators.network,
    fits.shapes,
    answers.other_answers,
    inputs.inputs,
)
USUAL = [make.__name__ for make in _USUAL]
TIMINGS = {make.__name__: make for make in (*_USUAL, *_ON_REQUEST)}
