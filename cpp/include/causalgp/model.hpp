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
inline constexpr Index kMaxDrawRows = 5000;

// Term search and tuning see at most this many rows; the posterior sees them all.
inline constexpr Index kPilotRows = 100000;

// kAuto is the default's own blend of the other two.
enum class Tuning { kAuto, kRisk, kEvidence };

// kAuto is exact up to kMaxAutoExactRows.
enum class Inference { kAuto, kExact, kApproximate };
inline constexpr Index kMaxAutoExactRows = 2000;

struct Options {
  // "auto", "lmc", "separate", a sum of components such as "matern32+additive", or several of these with
  // commas between them, to be averaged.
  std::string kernel = "auto";
  Tuning objective = Tuning::kAuto;
  Inference inference = Inference::kAuto;
  int max_evaluations = 0;  // For each structure; 0 for the default.
  std::uint64_t seed = 0;   // Picks the blocks of rows and the inducing points.

  // Takes the place of L-BFGS. Called on the fitting thread.
  std::function<Minimum(Objective&, const Vector& start)> optimizer;

  // If the rows given are a sample, and passes over more will follow, the number of those.
  Index total_rows = 0;
};

struct Effects {
  Matrix outcomes;  // m x 2: expected outcomes under control and treatment.
  Vector effect;
  Vector lower;
  Vector upper;
  Vector probability_positive;
};

struct Moments {
  Vector mean;
  Matrix covariance;           // Of the posterior, for these very rows.
  Matrix sampling_covariance;  // To add if the rows are a sample from the population of interest.
};

struct FitSummary {
  std::vector<std::string> structures;
  std::vector<double> weights;
  std::vector<double> history;  // The objective at each evaluation, if one structure was asked for.
  bool converged = true;
  double jitter = 0;
};

// Immutable, cheap to copy, and safe to share between threads. Tables have a row per individual.
class Model {
 public:
  // `treatment` is 0 or 1. An outcome that is only 0 or 1 gets a probit likelihood.
  static Model fit(const Table& x, const VectorView& treatment, const VectorView& y,
                   const Options& options = {});

  Matrix potential_outcomes(const Table& x) const;
  Effects effects(const Table& x, double alpha = 0.05) const;

  // For m x k weights: the k weighted sums of the control outcomes, then the k of the treated outcomes.
  Moments outcome_sums(const Table& x, const MatrixView& weights) const;

  // The mean effect over these rows, as moments of size 1.
  Moments average_effect(const Table& x) const;

  // Joint posterior draws of the effects, count x m.
  Matrix effect_draws(const Table& x, Index count, std::uint64_t seed = 0) const;

  // 1 for a row that lies far from the data, or where one arm is all but absent; otherwise 0.
  Vector outside_overlap(const Table& x) const;

  // To fit rows that do not fit in memory: fit a sample with Options::total_rows, add up
  // `summarize` over the partitions, and give the sum to `updated`.
  Vector summarize(const Table& x, const VectorView& treatment, const VectorView& y) const;
  Model updated(const VectorView& statistics) const;

  Index columns() const;
  bool is_binary() const;
  bool is_exact() const;
  const FitSummary& summary() const;

  // An exact model's bytes hold its training rows.
  std::string to_bytes() const;
  static Model from_bytes(std::string_view bytes);

  // Reads the model from a file that Python's `save` wrote. It takes the encoded columns.
  static Model load(const std::string& path);

  struct State;

 private:
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

// One structure's objective on all the rows as a single block, scaled as Model::fit scales them.
Objective make_objective(const Table& x, const VectorView& treatment, const VectorView& y,
                         const std::string& kernel = "lmc", Criterion criterion = {});

}  // namespace causalgp
