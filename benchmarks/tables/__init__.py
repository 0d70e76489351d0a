"""The tables of docs/accuracy.md. Each is a function of a `Run`, and its docstring is its line of help."""

from tables import averages, contests, effects, invariance, rare, studies

TABLES = {
    make.__name__: make
    for make in (
        effects.errors,
        effects.outcomes,
        effects.survival,
        effects.clusters,
        effects.arms,
        effects.ingredients,
        averages.averages,
        averages.million_averages,
        averages.survival_averages,
        averages.sampling_averages,
        averages.arm_averages,
        rare.rare,
        rare.rare_partitions,
        invariance.invariance,
        contests.ihdp,
        contests.acic,
        contests.acic2016,
        contests.acic2017,
        contests.twins,
        studies.k401,
        studies.studies,
    )
}
