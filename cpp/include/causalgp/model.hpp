// The causal multi-task Gaussian process, from raw covariates to effects with intervals.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "causalgp/lbfgs.hpp"

namespace causalgp {

inline constexpr Index kMaxColumns = 2000;
inline constexpr Index kMaxArms = 10;
inline constexpr Index kMaxDrawRows = 5000;

// Term search and tuning see at most this many rows; the posterior sees them all.
inline constexpr Index kPilotRows = 100000;

// kAuto is the evidence.
enum class Tuning { kAuto, kRisk, kEvidence };

// kExact solves with every row, and takes two arms of independent, uncensored rows. kApproximate works on the
// weights of features. kAuto is exact for up to kMaxAutoExactRows such rows, unless the kernel has "terms".
enum class Inference { kAuto, kExact, kApproximate };
inline constexpr Index kMaxAutoExactRows = 2000;

// What the kernel "auto" stands for.
inline constexpr std::string_view kDefaultKernel =
    "propensity+terms+additive+effect+pairs+noise,propensity+additive+effect+pairs+matern52,"
    "propensity+index";

struct Options {
  // "auto", "lmc", "separate", a sum of components such as "matern32+additive", or several of these with
  // commas between them, to be averaged.
  std::string kernel = "auto";
  Tuning objective = Tuning::kAuto;
  Inference inference = Inference::kAuto;
  int max_evaluations = 0;  // For each tuning; 0 for the default.
  std::uint64_t seed = 0;   // Of the sampler.

  // Takes the place of L-BFGS. Called on the fitting thread.
  std::function<Minimum(Objective&, const Vector& start)> optimizer;

  // If the rows given are a sample, and passes over more will follow, the number of those.
  Index total_rows = 0;

  // "auto", "continuous", "binary", "count", "nonnegative" or "survival".
  std::string outcome = "auto";
  Index arms = 2;  // The treatment runs from 0, the control, to arms − 1.

  // With total_rows: each arm's part of them, if the sample is not in proportion; and their clusters.
  std::vector<Index> arm_rows = {};
  Index total_clusters = 0;
};

// Further columns of a study. Each is empty, or has an entry for every row.
struct Roles {
  Vector event = {};     // 1 if the outcome is the time of an event, and 0 if follow-up ended then.
  Vector exposure = {};  // What a count was counted over. Answers are per unit of it.
  Vector weight = {};    // Sampling weights, in any unit.
  Vector cluster = {};   // Whole numbers from 0.
};

enum class Measure { kRestrictedMean, kSurvival };

struct Effects {
  Matrix outcomes;  // m x 2: expected outcomes under control and treatment.
  Vector effect;
  Vector lower;
  Vector upper;
  Vector probability_positive;
};

// Each m x arms.
struct OutcomeBands {
  Matrix outcomes;
  Matrix lower;
  Matrix upper;
};

struct Moments {
  Vector mean;
  Matrix covariance;           // For these very rows.
  Matrix sampling_covariance;  // To add if the rows are a sample from the population of interest.
};

enum class Scale { kDifference, kRatio, kOddsRatio };

// An estimate and its interval. A ratio's is normal on the log scale.
struct Interval {
  double value;
  double lower;
  double upper;
};

// Compares the two arms' means that `Model::averages` gives for one group, for the population.
Interval compare_means(const Moments& arms, Scale scale = Scale::kDifference, double alpha = 0.05);

struct FitSummary {
  std::vector<std::string> structures;
  std::vector<double> weights;
  std::vector<double> history;  // The objective at each evaluation, if one structure was asked for.
  bool converged = true;        // Both the tuning and the likelihood's sites.
  double jitter = 0;
};

// Immutable, cheap to copy, and safe to share between threads. Tables have a row per individual. An argument
// `clusters` names each row's fitted cluster; −1, or none at all, stands for a new one.
class Model {
 public:
  static Model fit(const Table& x, const VectorView& treatment, const VectorView& y,
                   const Options& options = {}, const Roles& roles = {});

  // Views, which share the fit. After `compare`, the arms are `control` and then `treated`.
  Model at(double horizon, Measure measure = Measure::kRestrictedMean) const;
  Model compare(Index treated, Index control) const;

  // m x arms.
  Matrix potential_outcomes(const Table& x, const Vector& clusters = {}) const;
  OutcomeBands outcome_bands(const Table& x, double alpha = 0.05, const Vector& clusters = {}) const;
  Matrix probability_best(const Table& x, bool higher_is_better = true) const;
  Matrix propensity(const Table& x) const;
  Matrix absent_arms(const Table& x) const;  // 1 where an arm is all but absent, and otherwise 0.

  // 1 for a row that lies far from the data, or where an arm is all but absent; otherwise 0.
  Vector outside_overlap(const Table& x) const;

  // For m x k weights: the k weighted sums of the first arm's expected outcomes, then the next arm's.
  Moments outcome_sums(const Table& x, const MatrixView& weights) const;

  // Doubly robust means, in the same order, of k groups of rows with their outcomes: `groups` is n x k, of 0
  // and 1. `among`, unless −1, narrows each group to that arm of this view. Treatments are numbered as at
  // fit.
  Moments averages(const Table& x, const VectorView& treatment, const VectorView& y, const MatrixView& groups,
                   const Roles& roles = {}, Index among = -1) const;

  // n x arms: each row's expected outcomes plus its weighted residual. Their means are the `averages`.
  Matrix robust_scores(const Table& x, const VectorView& treatment, const VectorView& y,
                       const Roles& roles = {}) const;

  // The next four need two arms.
  Effects effects(const Table& x, double alpha = 0.05, const Vector& clusters = {}) const;

  // The mean of the effects of these rows, as moments of size 1.
  Moments average_effect(const Table& x) const;

  // Joint posterior draws of the effects, count x m.
  Matrix effect_draws(const Table& x, Index count, std::uint64_t seed = 0) const;

  // The variance of the effects that is due to each covariate. `covariates` numbers each column's, from 0;
  // if it is empty, each column is its own.
  Vector drivers(const Table& x, std::vector<Index> covariates = {}) const;

  // To fit rows that do not fit in memory: fit a sample with Options::total_rows, add up `summarize` over the
  // partitions, and give the sum to `updated`. Repeat with the result while it `needs_pass`.
  Vector summarize(const Table& x, const VectorView& treatment, const VectorView& y,
                   const Roles& roles = {}) const;
  Model updated(const VectorView& statistics) const;
  bool needs_pass() const;

  // For covariates with gaps: the same prior conditioned on another completion of the fitted rows, and the
  // even mixture of such models.
  Model reconditioned(const Table& x, const VectorView& treatment, const VectorView& y,
                      const Roles& roles = {}) const;
  static Model pooled(const std::vector<Model>& models);

  Index columns() const;
  Index arms() const;
  std::string outcome() const;
  bool is_binary() const;
  bool is_exact() const;
  const FitSummary& summary() const;

  // Without the fitted clusters' own effects, so that its bytes hold no row. Refuses an exact model.
  Model shareable() const;

  // An exact model's bytes hold its training rows. A view is saved as its whole fit.
  std::string to_bytes() const;
  static Model from_bytes(std::string_view bytes);

  // Reads the model from a file that Python's `save` wrote. It takes the encoded columns.
  static Model load(const std::string& path);

  struct State;

  // What a view asks of the fit.
  struct Question {
    std::vector<Index> arms = {};  // Empty for all.
    double horizon = -1;           // Negative for the default.
    Measure measure = Measure::kRestrictedMean;
  };

 private:
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
  Question question_;
};

// How many rows of each arm a sample of `limit` should hold: the small arms limit the effects' precision, so
// they get an equal part if they can.
std::vector<Index> pilot_sizes(const std::vector<Index>& arm_rows, Index limit = kPilotRows);

// `count` distinct numbers below `rows`, in random order. A smaller count gives the first of them.
std::vector<Index> draw_ranks(Index rows, Index count, std::uint64_t seed = 0);

// One structure's objective on all the rows as a single block, scaled as Model::fit scales them.
Objective make_objective(const Table& x, const VectorView& treatment, const VectorView& y,
                         const std::string& kernel = "lmc", Criterion criterion = {});

}  // namespace causalgp
