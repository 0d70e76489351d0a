"""A paragraph for a paper's methods section, written from what was actually run."""

from collections.abc import Iterator

from causalgp import __version__
from causalgp.report.averages import GP, NO_ESTIMAND
from causalgp.report.findings import Findings
from causalgp.report.units import counted, in_prose, level, plain

_MOST_NAMED = 30
_ESTIMANDS = {
    "ate": "the average effect over all rows (ATE)",
    "att": "the average effect among the treated (ATT)",
    "atc": "the average effect among the controls (ATC)",
}


def methods_paragraph(findings: Findings) -> str:
    return " ".join(sentence for part in (_design, _model, _checks) for sentence in part(findings))


def _design(findings: Findings) -> Iterator[str]:
    question, rows, label = findings.question, findings.counts["rows"], findings.question.label
    control, *others = findings.arms.index
    of_all = f" of {rows['input']:,}" if rows["used"] < rows["input"] else ""
    yield (
        f"We estimated {_ESTIMANDS[question.estimand]} of {label(question.treatment)} ({in_prose(others)}, "
        f"{'each ' if len(others) > 1 else ''}against {control}) on {findings.measure.subject.rstrip(',')}, "
        f"from {rows['used']:,}{of_all} rows."
    )
    names = [label(name) for name in findings.covariates]
    yield f"We adjusted for {in_prose(names) if len(names) <= _MOST_NAMED else f'{len(names):,} covariates'}."
    if question.probability is not None:
        column = question.probability_column
        given = f"given by {label(column)}" if column else plain(float(question.probability))
        yield f"The probability of treatment was known ({given}), and the propensity methods used it."
    if question.trim:
        yield (
            f"Rows whose probability of some arm was under {plain(question.trim)} ({rows['trimmed']:,}) were "
            "excluded, and the rest analysed afresh."
        )
    if question.weights:
        yield f"Averages are for the population given by the sampling weights ({label(question.weights)})."
    if question.clusters and (clusters := findings.model.cohort_.cluster_levels) is not None:
        yield f"The model and all errors allow for {len(clusters):,} clusters ({label(question.clusters)})."
    if rows["with_missing_covariates"]:
        yield (
            f"Missing covariates, in {counted(rows['with_missing_covariates'], 'row')}, were drawn given the "
            "other covariates, the arm and the outcome, and marked by an indicator."
        )
    if rows["no_outcome"]:
        yield (
            f"Rows with no outcome ({rows['no_outcome']:,}) count in the average, through their predicted "
            "outcomes and the inverse probability of being observed."
        )


def _model(findings: Findings) -> Iterator[str]:
    question, kernel = findings.question, findings.model.kernel
    named = "" if kernel == "auto" else f" with the kernel {kernel}"
    yield (
        "The main estimate is from a causal multi-task Gaussian process (after Alaa and van der Schaar, "
        f"2017){named}, in which the outcome was {findings.measure.modelled}. Its averages have a doubly "
        f"robust correction. We give {level(question.alpha)} intervals."
    )


def _checks(findings: Findings) -> Iterator[str]:
    question, comparisons = findings.question, findings.comparisons
    tables = [each.averages[each.averages["estimand"] != NO_ESTIMAND] for each in comparisons]
    others = dict.fromkeys(
        f"{name[0].lower()}{name[1:]}" for table in tables for name in table["method"] if name != GP
    )
    if others:
        model = "logistic" if len(comparisons) == 1 else "multinomial or pairwise logistic"
        squares = (
            f" and the squares of {in_prose(list(map(question.label, question.squares)))}"
            if question.squares
            else ""
        )
        score = (
            f", with scores from a {model} regression on the covariates{squares}"
            if question.probability is None
            else ""
        )
        yield f"We compared it with these estimators{score}: {in_prose(list(others))}."
    if (leading := len(findings.classical_covariates)) < len(findings.covariates.columns):
        yield f"These used only the {leading} covariates most correlated with the arm and the outcome."
    yield "Balance was judged by standardised mean differences of the recorded values."
    if any(each.heterogeneity for each in comparisons):
        halves = "clusters" if question.clusters else "rows"
        yield f"Differences in effect were tested by the Qini curve, on a held-out half of the {halves}."
    if findings.rule:
        cost = f", at a cost of {plain(question.cost)} for treating" if question.cost else ""
        yield f"A treatment rule was found by an exact search over trees{cost}, and valued on held-out rows."
    run = {
        "E-values": any(each.e_values is not None for each in comparisons),
        "a placebo treatment": any(each.placebo for each in comparisons),
    }
    if any(run.values()):
        yield f"Sensitivity was assessed with {in_prose([name for name, done in run.items() if done])}."
    yield f"The software was causalgp {__version__}, with seed {question.random_state}."
