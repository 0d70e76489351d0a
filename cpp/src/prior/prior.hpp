// The constants of the prior. Scales are on the latent scale, in one of three units: `signal`, the size of what
// the covariates might explain; `noise`, that of one row's error; or `missable`, that of an effect's variation
// which the rows could just fail to show. Costs are minus log prior odds, in nats.
#pragma once

#include <cmath>
#include <cstdlib>

#include "causalgp/types.hpp"

namespace causalgp::prior {

inline double knob(const char* name, double value) { const char* text = std::getenv(name); return text ? std::atof(text) : value; }

// Units
inline const double kLinkSignal = knob("kLinkSignal", 1.25);  // `signal` on a log or log-odds scale.
inline const double kLinkNoise = knob("kLinkNoise", 1.7);  // `noise` there, at the most: that of the logistic distribution.
inline const double kRowsOfUnitMissable = knob("kRowsOfUnitMissable", 400);  // `missable` is `noise` when the smallest arm has this many rows,
inline const double kMissableDecay = knob("kMissableDecay", 0.35);  // and falls as this power of them,
inline const double kFewestMissableRows = knob("kFewestMissableRows", 50);  // from this many on.

// Levels. Centring an arm on its own mean is biased under confounding, so each arm's level stays free.
inline const double kLevelSd = knob("kLevelSd", 2.0);
inline const double kScoreSd = knob("kScoreSd", 1.0);  // × noise. Shrinking the dependence on the score would pass it off as an effect.
inline const double kAbsenceSd = knob("kAbsenceSd", 0.4);  // × noise: how far an arm may depart, unseen, where it has no rows.
inline const double kPeriodSd = knob("kPeriodSd", 0.5);  // Of the shared log hazard's waves over the periods.

// Terms
inline const double kTermCost = knob("kTermCost", 1.5);  // Of any term, in 1,000 rows; it grows as half the log of the rows.
inline const double kLinkTermCost = knob("kLinkTermCost", 1.5);  // More, where a row says little.
inline const double kScoreTermCost = knob("kScoreTermCost", 0.0);  // Instead, in the score, which is to be less sparse than the outcome's model.
inline const double kNoiseTermCost = knob("kNoiseTermCost", 1.0);  // Instead, in the noise profile.
inline const double kFactorCost = knob("kFactorCost", 1.0);  // Of each factor after the first, beside that of choosing its column.
inline const double kKnotCost = knob("kKnotCost", 1.5);  // A third of this for a knot that another term has.
inline const double kRampCost = knob("kRampCost", 0.5);
inline const double kUnsharedCost = knob("kUnsharedCost", 0.5);  // Of a term that differs between the arms,
inline const double kStandInCost = knob("kStandInCost", 1.5);  // and more for each unit of log imbalance of its rows, where it could pass for shared.
inline const double kSparseCost = knob("kSparseCost", 20);  // Over the rows or events that a term rests on: a few can be fitted by chance.
inline const double kSlabCredit = knob("kSlabCredit", 1.0);  // What the search's costs hold for a coefficient's size, which the sampler's slabs price.
inline const double kRefinementCost = knob("kRefinementCost", 1.0);  // Of shifting a knot, or sharpening a threshold.
inline const double kTimedCost = knob("kTimedCost", 2.0);  // Of a term's changing over follow-up.
inline const double kSmallestSlab = knob("kSmallestSlab", 0.03);  // × signal. Five slabs, each this many times the last:
inline const double kSlabRatio = knob("kSlabRatio", 3.0);
inline const double kSlabSpread = knob("kSlabSpread", 1.2);  // The SD, in slabs, about a centre that a family's terms share.

// Graded scales: a density of the log scale that rises as one power and falls as another.
inline const double kRise = knob("kRise", 0.5);
inline const double kSharedTail = knob("kSharedTail", 1.0);
inline const double kEffectTail = knob("kEffectTail", 2.0);
inline const double kFamilySd = knob("kFamilySd", 0.8);  // Of the shift of log scale that a family's groups share.
inline const double kAdditiveSd = knob("kAdditiveSd", 0.5);  // × signal, over all columns.
inline const double kEffectSd = knob("kEffectSd", 0.3);  // × missable, over all columns.
inline const double kBendShare = knob("kBendShare", 0.7);  // A column's waves, beside its line.
inline const double kPairSd = knob("kPairSd", 0.1);  // × noise, for each pair of columns that interact.
inline const double kPairEffectSd = knob("kPairEffectSd", 0.05);  // × missable.
inline const double kAfterTerms = knob("kAfterTerms", 0.15);  // The share of its scale that a shared part keeps beside terms,
inline const double kAfterOthers = knob("kAfterOthers", 0.3);  // and beside another part.
inline const double kIndexSd = knob("kIndexSd", 1.0);  // × signal.
inline const double kIndexBendSd = knob("kIndexBendSd", 1.0);
inline const double kIndexEffectSd = knob("kIndexEffectSd", 1.0);  // × missable.
inline const double kTimedSd = knob("kTimedSd", 0.15);  // Of a change of log hazard ratio over follow-up.

// Averaging
inline const double kWeightConcentration = knob("kWeightConcentration", 1.5);  // Of the Dirichlet prior on the structures' weights.
inline const double kSearchOptimism = knob("kSearchOptimism", 1.0);  // The share of the search's optimism that the sampler does not already count.
inline const double kIndexOptimism = knob("kIndexOptimism", 3.0);  // Nats.

// Clusters
inline const double kClusterVariance = knob("kClusterVariance", 0.1);  // × noise²: one imagined cluster of this variance keeps the estimates from 0.

}  // namespace causalgp::prior
