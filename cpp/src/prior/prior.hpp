// The constants of the prior. Scales are on the latent scale, in one of three units: `signal`, the size of
// what the covariates might explain; `noise`, that of one row's error; or `missable`, that of an effect's
// variation which the rows could just fail to show. Costs are minus log prior odds, in nats.
#pragma once

namespace causalgp::prior {

// Units
inline constexpr double kLinkSignal = 1.1;  // `signal` on a log or log-odds scale.
inline constexpr double kLinkNoise = 1.7;   // `noise` there, at the most: that of the logistic distribution.
inline constexpr double kRowsOfUnitMissable =
    400;  // `missable` is `noise` when the smallest arm has this many rows,
inline constexpr double kMissableDecay = 0.35;     // and falls as this power of them,
inline constexpr double kFewestMissableRows = 50;  // from this many on.

// Levels. Centring an arm on its own mean is biased under confounding, so each arm's level stays free.
inline constexpr double kLevelSd = 2.0;
inline constexpr double kScoreSd =
    1.0;  // × noise. Shrinking the dependence on the score would pass it off as an effect.
inline constexpr double kScoreBendSd = 0.1;  // × noise, of the score's waves.
inline constexpr double kAbsenceSd =
    0.4;                                  // × noise: how far an arm may depart, unseen, where it has no rows.
inline constexpr double kPeriodSd = 0.5;  // Of the shared log hazard's waves over the periods.

// Terms
inline constexpr double kTermCost = 1.5;  // Of any term, in 1,000 rows; it grows as half the log of the rows.
inline constexpr double kLinkTermCost = 1.5;  // More, where a row says little.
inline constexpr double kScoreTermCost =
    0.0;  // Instead, in the score, which is to be less sparse than the outcome's model.
inline constexpr double kNoiseTermCost = 1.0;  // Instead, in the noise profile.
inline constexpr double kFactorCost =
    1.0;  // Of each factor after the first, beside that of choosing its column.
inline constexpr double kKnotCost = 1.5;  // A third of this for a knot that another term has.
inline constexpr double kRampCost = 0.5;
inline constexpr double kUnsharedCost = 0.5;  // Of a term that differs between the arms,
inline constexpr double kStandInCost =
    0.75;  // and more for each unit of log imbalance of its rows, where it could pass for shared.
inline constexpr double kSparseCost =
    20;  // Over the rows or events that a term rests on: a few can be fitted by chance.
inline constexpr double kSlabCredit =
    1.0;  // What the search's costs hold for a coefficient's size, which the sampler's slabs price.
inline constexpr double kRefinementCost = 1.0;  // Of shifting a knot, or sharpening a threshold.
inline constexpr double kTimedCost = 2.0;       // Of a term's changing over follow-up.
inline constexpr double kTermReach =
    1.0;  // How far a term may pass the range that informed it, as a share of that.
inline constexpr double kFewestSwitches =
    0.05;                                  // The least expected number of products, or of an index's entries;
inline constexpr double kLeanToFew = 0.3;  // and the power at which the prior of that number falls.
inline constexpr double kScoreLeniency =
    0.3;  // In SDs: how much less evidence the score asks of a pair of columns.
inline constexpr double kSmallestSlab = 0.03;  // × signal. Five slabs, each this many times the last:
inline constexpr double kSlabRatio = 3.0;
inline constexpr double kSlabSpread = 1.2;  // The SD, in slabs, about a centre that a family's terms share.

// Graded scales: a density of the log scale that rises as one power and falls as another.
inline constexpr double kRise = 0.5;
inline constexpr double kSharedTail = 1.0;
inline constexpr double kEffectTail = 2.0;
inline constexpr double kFamilySd = 0.8;       // Of the shift of log scale that a family's groups share.
inline constexpr double kAdditiveSd = 0.5;     // × signal, over all columns.
inline constexpr double kEffectSd = 0.3;       // × missable, over all columns.
inline constexpr double kBendShare = 0.7;      // A column's waves, beside its line.
inline constexpr double kPairSd = 0.1;         // × noise, for each pair of columns that interact.
inline constexpr double kPairEffectSd = 0.05;  // × missable.
inline constexpr double kAfterTerms = 0.15;  // The share of its scale that a shared part keeps beside terms,
inline constexpr double kAfterOthers = 0.3;  // and beside another part.
inline constexpr double kIndexSd = 1.0;      // × signal.
inline constexpr double kIndexSparsity =
    1.0;                                  // The power at which the prior of its direction's entries falls.
inline constexpr double kTimedSd = 0.15;  // Of a change of log hazard ratio over follow-up.

// Averaging
inline constexpr double kWeightConcentration = 1.5;  // Of the Dirichlet prior on the structures' weights.
inline constexpr double kIndexOptimism = 3.0;  // The nats by which choosing the index's curves flatters them.

// Clusters
inline constexpr double kClusterVariance =
    0.1;  // × noise²: one imagined cluster of this variance keeps the estimates from 0.

}  // namespace causalgp::prior
