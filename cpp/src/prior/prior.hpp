// The constants of the prior. Scales are on the latent scale, in one of three units: `signal`, the size of
// what the covariates might explain; `noise`, that of one row's error; or `missable`, that of an effect's
// variation which the rows could just fail to show. Costs are minus log prior odds, in nats.
#pragma once

namespace causalgp::prior {

// On a log or log-odds scale: `signal`, and the most that `noise` can be, the logistic distribution's SD.
inline constexpr double kLinkSignal = 1.1;
inline constexpr double kLinkNoise = 1.7;

// `missable` is `noise` when the smallest arm has so many rows. It falls as a power of them, from the fewest
// on.
inline constexpr double kRowsOfUnitMissable = 400;
inline constexpr double kMissableDecay = 0.35;
inline constexpr double kFewestMissableRows = 80;

// Centring an arm on its own mean is biased under confounding, so each arm's level stays free.
inline constexpr double kLevelSd = 2.0;

// × noise: the score's line and its waves. Shrinking the line would pass confounding off as an effect.
inline constexpr double kScoreSd = 1.0;
inline constexpr double kScoreBendSd = 0.1;

// × noise: how far an arm may depart, unseen, where it has no rows.
inline constexpr double kAbsenceSd = 0.4;

// Of the shared log hazard's waves over the periods, and of a change in a log hazard ratio over follow-up.
inline constexpr double kPeriodSd = 0.5;
inline constexpr double kTimedSd = 0.15;

// The cost of any term in 1,000 rows, which grows as half the log of the rows. One of the next three is
// added: under a link, where a row says little; in the score, which is to be less sparse; in the noise
// profile.
inline constexpr double kTermCost = 1.5;
inline constexpr double kLinkTermCost = 1.5;
inline constexpr double kScoreTermCost = 0.0;
inline constexpr double kNoiseTermCost = 1.0;

// Beside that of choosing its column: a further factor; a knot, a third as much if another term has it; a
// ramp.
inline constexpr double kFactorCost = 1.0;
inline constexpr double kKnotCost = 1.5;
inline constexpr double kRampCost = 0.5;

// Of a term that differs between the arms; and more for each unit of log imbalance among its rows, where it
// could stand in for a shared one. That is halved for a term that rests on so few rows, whose imbalance may
// be chance.
inline constexpr double kUnsharedCost = 0.5;
inline constexpr double kStandInCost = 0.75;
inline constexpr double kStandInRows = 100;

// Divided by the rows or events that a term rests on, since a few can be fitted by chance.
inline constexpr double kSparseCost = 20;

// Of shifting a knot or sharpening a threshold, and of a term's changing over follow-up.
inline constexpr double kRefinementCost = 1.0;
inline constexpr double kTimedCost = 2.0;

// What the search's costs hold for a coefficient's size, which the sampler's slabs price themselves.
inline constexpr double kSlabCredit = 1.0;

// How far a term may pass the range that informed it, as a share of that range.
inline constexpr double kTermReach = 1.0;

// × signal: the least of five slabs; their ratio; and their SD, in slabs, about a centre that a family
// shares.
inline constexpr double kSmallestSlab = 0.03;
inline constexpr double kSlabRatio = 3.0;
inline constexpr double kSlabSpread = 1.2;

// The least expected number of products of two columns, or of an index's entries, and the power at which the
// prior of that number rises. Weak products that are left out still confound, while idle ones cost little.
inline constexpr double kFewestSwitches = 0.05;
inline constexpr double kLeanToMany = 0.4;

// A graded scale's log has a density that rises as one power and falls as another, about a shift that its
// family shares.
inline constexpr double kRise = 0.5;
inline constexpr double kSharedTail = 1.0;
inline constexpr double kEffectTail = 2.0;
inline constexpr double kFamilySd = 0.9;

// The columns' lines together: × signal if shared, and × missable in an effect. Their waves get a share of
// it.
inline constexpr double kAdditiveSd = 0.5;
inline constexpr double kEffectSd = 0.27;
inline constexpr double kBendShare = 0.5;

// Each pair of columns that interact: × noise if shared, and × missable in an effect. The score asks this
// many SDs less evidence of a pair.
inline constexpr double kPairSd = 0.1;
inline constexpr double kPairEffectSd = 0.05;
inline constexpr double kScoreLeniency = 0.3;

// The index's curve: × signal if shared, and × missable for each arm's own. The prior of an entry of its
// direction falls as a power.
inline constexpr double kIndexSd = 1.0;
inline constexpr double kIndexEffectSd = 0.1;
inline constexpr double kIndexSparsity = 1.0;

// The share of its scale that a shared part keeps beside terms, and after another part.
inline constexpr double kAfterTerms = 0.15;
inline constexpr double kAfterOthers = 0.3;

// Of the Dirichlet prior on the structures' weights; and the nats by which choosing an index flatters its
// fit.
inline constexpr double kWeightConcentration = 1.5;
inline constexpr double kIndexOptimism = 3.0;

// × noise²: one imagined cluster of this variance keeps the clusters' variances from 0.
inline constexpr double kClusterVariance = 0.1;

}  // namespace causalgp::prior
