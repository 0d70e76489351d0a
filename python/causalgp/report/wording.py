"""The findings in plain words, shared by the page, summary.json and the terminal."""

from causalgp.estimate import Estimate
from causalgp.report.averages import GP, NO_ESTIMAND
from causalgp.report.findings import Comparison, Findings
from causalgp.report.units import Units, counted, in_prose, level, number, percent, plain

_OPENINGS = {"ate": "On average", "att": "Among the treated", "atc": "Among the controls"}
_AVERAGES = {
    "ate": "the average effect",
    "att": "the effect among the treated",
    "atc": "the effect among the controls",
}
_RATIO_DECIMALS = 2


def answer(findings: Findings) -> list[str]:
    """The paragraphs at the top. The first few are the comparisons' headlines."""
    paragraphs = [headline(comparison) for comparison in findings.comparisons]
    if len(paragraphs) == 1:
        paragraphs += details(findings.comparison)
    return [*paragraphs, *([rule_verdict(findings)] if findings.rule else [])]


def details(comparison: Comparison) -> list[str]:
    """Two paragraphs: the arms' outcomes and what other methods say, and how individuals differ."""
    return [
        " ".join([*_arm_outcomes(comparison), *_other_methods(comparison)]),
        f"{_individuals(comparison)} {held_out_verdict(comparison)}",
    ]


def excludes_zero(estimate: Estimate, alpha: float) -> bool:
    lower, upper = estimate.interval(alpha)
    return lower > 0 or upper < 0


def headline(comparison: Comparison) -> str:
    average, units, question = comparison.average, comparison.units, comparison.question
    subject, (lower, upper) = comparison.measure.subject, average.interval(question.alpha)
    cause = f"{question.label(question.treatment)} = {comparison.treated} rather than {comparison.control}"
    if question.captions.treatment_name:
        several = f"{question.captions.treatment_name} ({comparison.name})"
        cause = question.captions.treatment_name if comparison.is_only else several
    scope = f" in the rows left by trimming at {plain(question.trim)}" if question.trim else ""
    if excludes_zero(average, question.alpha):
        return (
            f"{_OPENINGS[question.estimand]}{scope}, {cause} {'raises' if average.value > 0 else 'lowers'} "
            f"{subject} by {units.amount(abs(average.value))} "
            f"({level(question.alpha)} interval {units.span(*sorted([abs(lower), abs(upper)]))})."
        )
    return (
        f"These data do not settle whether {cause} raises or lowers {subject.rstrip(',')}: "
        f"{_AVERAGES[question.estimand]}{scope} is {units.amount(average.value)} "
        f"({level(question.alpha)} interval {units.span(lower, upper)})."
    )


def _arm_outcomes(comparison: Comparison) -> list[str]:
    measure, ratio, alpha = comparison.measure, comparison.ratio, comparison.question.alpha

    def means(subject: str, estimate: Estimate, units: Units) -> str:
        control, treated = map(units.mean, estimate.arm_means or ())
        arms = ["with the treatment", "without it"]
        if not comparison.is_only:
            arms = [f"with {comparison.arm_name(arm)}" for arm in (comparison.treated, comparison.control)]
        return f"{subject[0].upper()}{subject[1:]} would be {treated} {arms[0]} and {control} {arms[1]}"

    def with_interval(estimate: Estimate) -> str:
        value, lower, upper = (
            number(x, _RATIO_DECIMALS) for x in (estimate.value, *estimate.interval(alpha))
        )
        return f"{value} ({lower} to {upper})"

    sentences = [means(f"the {measure.mean_name}", comparison.average, comparison.units)]
    if ratio is not None and measure.ratio is not None:
        if measure.ratio.of:
            sentences.append(means(measure.ratio.of, ratio, Units(100, None, 1)))
        sentences[-1] += f", a {measure.ratio.name} of {with_interval(ratio)}"
    if comparison.hazard_ratio is not None:
        sentences.append(f"The hazard ratio, by weighting, is {with_interval(comparison.hazard_ratio)}")
    return [f"{sentence}." for sentence in sentences]


def _other_methods(comparison: Comparison) -> list[str]:
    table, units, estimand = comparison.averages, comparison.units, comparison.question.estimand
    others = table[(table["estimand"] == estimand.upper()) & (table["method"] != GP)]
    passed = others[others["passed"]]
    failed = (~others["passed"]).sum() + sum(
        name.endswith(f", {estimand.upper()}") for name in comparison.skipped
    )
    sentences = []
    if len(passed) > 1:
        lowest, highest = passed["effect"].min(), passed["effect"].max()
        span = (
            f"between {units.number(lowest)} and" if units.number(lowest) != units.number(highest) else "at"
        )
        sentences.append(f"Other methods put {_AVERAGES[estimand]} {span} {units.amount(highest)}.")
    elif len(passed):
        sentences.append(
            f"One other method puts {_AVERAGES[estimand]} at {units.amount(passed['effect'].iloc[0])}."
        )
    if failed and len(passed):
        sentences.append(f"That leaves out {counted(failed, 'method')} that failed a check or could not run.")
    elif failed:
        sentences.append("No other method passed its own checks, so none confirms this.")
    raw = table["effect"][table["estimand"] == NO_ESTIMAND]
    return [*sentences, *(f"With no adjustment, the arms differ by {units.amount(value)}." for value in raw)]


def _individuals(comparison: Comparison) -> str:
    effects, spread, units = comparison.fitted_effects, comparison.spread["effect"], comparison.units
    sides = {"above": (effects["lower"] > 0).mean(), "below": (effects["upper"] < 0).mean()}
    clear = " and ".join(f"{side} zero for {percent(share)}" for side, share in sides.items() if share)
    verdict = f"The interval is wholly {clear} of rows." if clear else "Every row's interval includes zero."
    span = f"{units.number(spread[5])} and {units.amount(spread[95])}"
    return f"Nine in ten individual estimates lie between {span}. {verdict}"


def held_out_verdict(comparison: Comparison) -> str:
    if comparison.heterogeneity is None:
        return "Whether the effects really differ could not be checked on held-out rows."
    if comparison.heterogeneity.qini.interval(comparison.question.alpha)[0] > 0:
        return "Held-out rows confirm that the effect differs: larger predictions go with larger effects."
    return "Held-out rows do not confirm that the effect differs, so treat the differences as tentative."


def rule_verdict(findings: Findings) -> str:
    rule, question, measure = findings.rule, findings.question, findings.measure
    if rule is None:
        return f"Not learned. {findings.skipped['Treatment rule']}"
    arm = f"{question.label(question.treatment)} = {rule.best_arm}"
    if len(rule.leaves) == 1:
        return (
            f"Judged only by {measure.name}, no short rule did clearly better than treating everyone alike. "
            f"The arm with the best estimate is {arm}."
        )
    units = Units.for_estimate(rule.gain, measure.proportion, measure.unit)
    return (
        f"A rule with {len(rule.leaves)} groups gains {units.amount(rule.gain.value)} "
        f"({level(question.alpha)} interval {units.span(*rule.gain.interval(question.alpha))}) over "
        f"giving everyone {arm}, on held-out rows."
    )


def assumptions(findings: Findings) -> list[tuple[str, str]]:
    """What makes the answer causal, as (claim, explanation)."""
    question, rows, only = findings.question, findings.counts["rows"], len(findings.comparisons) == 1
    flagged = findings.effects[findings.effects["used"]].filter(regex="^outside_overlap").any(axis=1).sum()
    confounding = (
        "The covariates include everything that influences both the treatment and the outcome. No data can "
        f"test this. {_e_value_sentence(findings.comparison) if only else ''}"
        if question.probability is None
        else "The treatment was assigned at random, with the chances that were given."
    )
    unit = "row" if question.clusters is None else "cluster"
    claims = [
        ("No hidden confounding.", confounding.strip()),
        (
            "The covariates came first.",
            "None was affected by the treatment or the outcome: adjusting for such a column causes bias.",
        ),
        (
            "Overlap.",
            f"Every kind of row could have been in {'either' if only else 'any'} arm. The model flags "
            f"{f'{flagged:,}' if flagged else 'none'} of the {rows['used']:,} as having few counterparts.",
        ),
        (
            f"Independent {unit}s, and one version of each treatment.",
            f"No {unit}'s treatment affects another's outcome, and a treatment means the same for all.",
        ),
    ]
    if question.event:
        claims.append(
            (
                "Censoring tells nothing more.",
                "Among rows with the same covariates and arm, those whose follow-up ended early were no more "
                "or less likely to have the event.",
            )
        )
    gaps = {
        "no treatment": "no_treatment",
        "no outcome": "no_outcome",
        "a missing covariate": "with_missing_covariates",
    }
    if found := [f"{counted(rows[key], 'row')} with {what}" for what, key in gaps.items() if rows[key]]:
        verb = "is" if rows[list(gaps.values())].sum() == 1 else "are"
        claims.append(
            ("Values are missing at random, given those recorded.", f"There {verb} {in_prose(found)}.")
        )
    return claims


def _e_value_sentence(comparison: Comparison) -> str:
    if comparison.e_values is None:
        return ""
    estimate, interval = comparison.e_values["e_value"]
    widened = (
        f"at {number(interval, 1)} the interval would reach no effect"
        if interval > 1
        else "the interval includes no effect even without one"
    )
    ratio = comparison.measure.ratio
    return (
        f"To explain the {ratio.name if ratio and ratio.of else 'estimate'} away, a hidden confounder "
        f"would need a risk ratio of {number(estimate, 1)} with both; {widened}."
    )


def placebo_verdict(comparison: Comparison) -> str:
    placebo, units, alpha = comparison.placebo, comparison.units, comparison.question.alpha
    if placebo is None:
        return f"Not run. {comparison.skipped['Placebo']}"
    verdict = (
        f"That excludes zero. Chance does this in {100 * alpha:g}% of analyses; so does a model that leaves "
        "measured confounding in."
        if excludes_zero(placebo, alpha)
        else "That includes zero, as it should."
    )
    return (
        f"The placebo's estimated effect is {units.amount(placebo.value)} "
        f"({level(alpha)} interval {units.span(*placebo.interval(alpha))}). {verdict}"
    )
