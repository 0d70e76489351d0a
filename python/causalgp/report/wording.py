"""The findings in plain words, shared by the page, summary.json and the terminal."""

from causalgp.estimate import Estimate
from causalgp.report.analysis import Analysis
from causalgp.report.averages import DOUBLY_ROBUST, GP, UNADJUSTED
from causalgp.report.units import level, number, percent

BALANCED_SMD = 0.1
_POOR_OVERLAP_SHARE = 0.05
_FEW_IN_AN_ARM = 30
_FEW_EVENTS = 10


def answer(analysis: Analysis) -> list[str]:
    """Three paragraphs: the average effect, what other methods say, and how individuals differ."""
    return [
        _average(analysis),
        _agreement(analysis),
        f"{_individuals(analysis)} {held_out_verdict(analysis)}",
    ]


def _excludes_zero(estimate: Estimate, alpha: float) -> bool:
    lower, upper = estimate.interval(alpha)
    return lower > 0 or upper < 0


def _average(analysis: Analysis) -> str:
    average, units, alpha, cohort = analysis.average, analysis.units, analysis.alpha, analysis.model.cohort_
    control, treated = cohort.levels
    cause = analysis.captions.treatment_name or f"{cohort.treatment_name} = {treated} rather than {control}"
    lower, upper = average.interval(alpha)
    if _excludes_zero(average, alpha):
        return (
            f"On average, {cause} {'raises' if average.value > 0 else 'lowers'} {analysis.outcome_name} by "
            f"{units.amount(abs(average.value))} "
            f"({level(alpha)} interval {units.span(*sorted([abs(lower), abs(upper)]))})."
        )
    return (
        f"These data do not settle whether {cause} raises or lowers {analysis.outcome_name}: the average "
        f"effect is {units.amount(average.value)} ({level(alpha)} interval {units.span(lower, upper)})."
    )


def _agreement(analysis: Analysis) -> str:
    table, units, ratio = analysis.averages, analysis.units, analysis.risk_ratio
    sentences = []
    if ratio is not None and ratio.arm_means:
        (control, treated), (lower, upper) = ratio.arm_means, ratio.interval(analysis.alpha)
        sentences.append(
            f"The risk would be {units.number(treated)}% if all rows were treated and "
            f"{units.number(control)}% if none were, a risk ratio of {ratio.value:.2f} "
            f"({lower:.2f} to {upper:.2f})."
        )
    others = table["effect"][(table["estimand"] == "ATE") & (table["method"] != GP)]
    if len(others) > 1:
        sentences.append(
            f"Other methods put the average effect between {units.number(others.min())} and "
            f"{units.amount(others.max())}."
        )
    sentences.extend(
        f"With no adjustment, the arms differ by {units.amount(raw)}."
        for raw in table["effect"][table["method"] == UNADJUSTED]
    )
    return " ".join(sentences)


def _individuals(analysis: Analysis) -> str:
    effects, spread = analysis.fitted_effects, analysis.spread["effect"]
    sides = {"above": (effects["lower"] > 0).mean(), "below": (effects["upper"] < 0).mean()}
    clear = " and ".join(f"{side} zero for {percent(share)}" for side, share in sides.items() if share)
    return (
        f"Nine in ten individual estimates lie between {analysis.units.number(spread[5])} and "
        f"{analysis.units.amount(spread[95])}. "
        + (f"The interval is wholly {clear} of rows." if clear else "Every row's interval includes zero.")
    )


def held_out_verdict(analysis: Analysis) -> str:
    if analysis.heterogeneity is None:
        return "Whether the effects really differ could not be checked on held-out rows."
    if analysis.heterogeneity.qini.interval(analysis.alpha)[0] > 0:
        return "Held-out rows confirm that the effect differs: larger predictions go with larger effects."
    return "Held-out rows do not confirm that the effect differs, so treat the differences as tentative."


def cautions(analysis: Analysis) -> list[str]:
    """What the checks found that should lower the reader's trust in the answer."""
    units, rows, found = analysis.units, analysis.counts["rows"], []
    if (smaller := rows[["treated", "control"]].min()) < _FEW_IN_AN_ARM:
        found.append(f"One arm has only {smaller} rows, so all intervals are rough.")
    if analysis.model.cohort_.binary:
        events = rows[["events_treated", "events_control"]].to_numpy()
        fewest = min(*events, *(rows[["treated", "control"]].to_numpy() - events))
        if fewest < _FEW_EVENTS:
            found.append(f"In one arm, the rarer outcome occurs in only {fewest} rows.")
    overlap = analysis.overlap[["beyond_other_arm", "outside_overlap"]].sum().max() / rows["used"]
    if overlap > _POOR_OVERLAP_SHARE:
        found.append(
            f"Overlap is poor: {percent(overlap)} of rows have few or no counterparts in the other arm, so "
            "their effects are extrapolated."
        )
    if "smd_weighted" in analysis.balance:
        sizes = analysis.balance["smd_weighted"].abs()
        if sizes.max() > BALANCED_SMD:
            found.append(
                f"Weighting leaves {(sizes > BALANCED_SMD).sum()} of {len(sizes)} terms imbalanced (the "
                f"worst is {sizes.idxmax()}, at {sizes.max():.2f}), so the propensity methods may still be "
                "confounded."
            )
    ate = analysis.averages[analysis.averages["estimand"] == "ATE"]
    for check in ate[ate["method"] == DOUBLY_ROBUST].itertuples():
        if not check.lower <= analysis.average.value <= check.upper:
            found.append(
                f"The answer depends on the method: the doubly robust interval, "
                f"{units.span(check.lower, check.upper)}, excludes the estimate above."
            )
    if analysis.placebo is not None and _excludes_zero(analysis.placebo, analysis.alpha):
        found.append(f"A placebo treatment showed an effect of {units.amount(analysis.placebo.value)}.")
    return found


def assumptions(analysis: Analysis) -> list[tuple[str, str]]:
    """What makes the answer causal, as (claim, explanation)."""
    rows = analysis.counts["rows"]
    flagged = analysis.overlap["outside_overlap"].sum()
    claims = [
        (
            "No hidden confounding.",
            "The covariates include everything that influences both the treatment and the outcome. "
            f"No data can test this. {e_value_sentence(analysis)}".strip(),
        ),
        (
            "The covariates came first.",
            "None was affected by the treatment or the outcome: adjusting for such a column causes bias.",
        ),
        (
            "Overlap.",
            f"Every kind of row could have been in either arm. Of {rows['used']:,} rows, {flagged:,} "
            f"{'is' if flagged == 1 else 'are'} flagged as having few counterparts.",
        ),
        (
            "Independent rows, and one kind of treatment.",
            "No row's treatment affects another's outcome, and the treatment means the same for all.",
        ),
    ]
    if rows["used"] < rows["input"] or rows["with_missing_covariates"]:
        claims.append(
            (
                "Missing values hide no confounding.",
                f"Rows left out for lack of a treatment or an outcome: {rows['input'] - rows['used']:,}. "
                f"Rows used with a missing covariate: {rows['with_missing_covariates']:,}.",
            )
        )
    return claims


def e_value_sentence(analysis: Analysis) -> str:
    if analysis.e_values is None:
        return ""
    estimate, interval = analysis.e_values["e_value"]
    widened = (
        f"at {number(interval, 1)} the interval would reach zero"
        if interval > 1
        else "the interval includes zero even without one"
    )
    return (
        "To explain the estimate away, a hidden confounder would need a risk ratio of "
        f"{number(estimate, 1)} with both; {widened}."
    )


def placebo_verdict(analysis: Analysis) -> str:
    placebo, units, alpha = analysis.placebo, analysis.units, analysis.alpha
    if placebo is None:
        return f"Not run. {analysis.skipped['Placebo']}"
    verdict = (
        f"That excludes zero. Chance does this in {100 * alpha:g}% of analyses; so does a model that leaves "
        "measured confounding in."
        if _excludes_zero(placebo, alpha)
        else "That includes zero, as it should."
    )
    return (
        f"The placebo's estimated effect is {units.amount(placebo.value)} "
        f"({level(alpha)} interval {units.span(*placebo.interval(alpha))}). {verdict}"
    )
