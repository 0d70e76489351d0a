// The steps of a fit: prepare, search, tune, condition.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <utility>

#include "causalgp/runtime.hpp"
#include "knob.hpp"
#include "memory.hpp"
#include "model/likelihood.hpp"
#include "model/sampling.hpp"
#include "model/state.hpp"
#include "model/structures.hpp"
#include "model/tuning.hpp"
#include "model/weight_fit.hpp"
#include "parallel.hpp"
#include "search/term_search.hpp"

namespace causalgp {
namespace {

void lap(const char* name) { static std::clock_t last; if (knob("DEBUG", 0) > 0) { std::fprintf(stderr, "  %s %.3f\n", name, double(std::clock() - last) / CLOCKS_PER_SEC); last = std::clock(); } }

// The columns of the terms found, and then those most correlated with what the terms leave, in either arm.
std::vector<Index> most_relevant_columns(const Observations& data, const Regression& terms, Index count) {
  const Vector residual = (data.y - fitted_values(terms, data.x, data.controls)).cwiseQuotient(data.noise);
  Vector relevance = Vector::Zero(data.x.cols() - 1);
  for (Index c = 0; c < relevance.size(); ++c) {
    for (int arm = 0; arm < 2; ++arm) {
      const auto column = data.x.col(c).segment(data.start(arm), data.count(arm));
      const Vector centred = column.array() - column.mean();
      relevance[c] += std::pow(centred.dot(residual.segment(data.start(arm), centred.size())), 2) /
                      (centred.squaredNorm() + 1e-9);
    }
  }
  for (const Regressor& regressor : terms) {
    for (const Factor& factor : regressor.term) relevance[factor.column] = HUGE_VAL;
  }
  std::vector<Index> order(relevance.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return relevance[a] > relevance[b]; });
  order.resize(std::max(count, (relevance.array() == HUGE_VAL).count()));
  std::sort(order.begin(), order.end());
  return order;
}

// The prior's initial θ, but for its kernels without features, which `tuned` holds in the same order.
Vector with_tuned_components(const Covariance& prior, const Candidate& tuned) {
  const auto smooth_slices = [](const Covariance& covariance) {
    std::vector<Covariance::Slice> slices;
    for (std::size_t q = 0; q < covariance.components().size(); ++q) {
      if (covariance.components()[q].kernel->feature_groups() != nullptr) continue;
      slices.insert(slices.end(), {covariance.coupling_slice(q), covariance.kernel_slice(q)});
    }
    return slices;
  };
  const std::vector<Covariance::Slice> to = smooth_slices(prior);
  const std::vector<Covariance::Slice> from = smooth_slices(tuned.prior);
  Vector theta = prior.initial_theta();
  for (std::size_t i = 0; i < to.size(); ++i) {
    theta.segment(to[i].start, to[i].size) = tuned.minimum.theta.segment(from[i].start, from[i].size);
  }
  return theta;
}

class Fit {
 public:
  Fit(const Table& x, const VectorView& treatment, const VectorView& y, const Options& options)
      : options_(options),
        rows_(std::max(x.rows(), options.total_rows)),
        exact_(options.inference == Inference::kExact ||
               (options.inference == Inference::kAuto && options.total_rows == 0 && rows_ <= knob("SWITCH", kMaxAutoExactRows))),
        structures_(parse_structures(options.kernel, exact_)),
        random_(options.seed) {
    lap("start");
    if (options.max_evaluations < 0) throw InputError("max_evaluations must not be negative");
    if (exact_) require_memory(0.2 + static_cast<double>(structures_.size()), x.rows());
    check_rows(x, treatment, y);
    const std::vector<Index> sample = sample_rows(treatment, exact_ ? x.rows() : kPilotRows, random_);
    state_.preparation = Preparation::learn(x, treatment, y, sample);
    data_ = state_.preparation.observations(x, treatment, y, sample);
    lap("prepare");
    search();
    lap("search");
  }

  Objective objective(const Criterion& criterion) const {
    if (structures_.size() > 1) throw InputError("an objective takes one structure, such as 'lmc', not an average");
    return {StructureFactory(data_, binary(), rows_, state_.preparation.centre.size(), found_).make(structures_[0]), {data_}, criterion};
  }

  Model::State run() {
    TuningTask task = tuning_task();
    tune(task, options_);
    lap("tune");
    state_.noise_profile = task.noise_profile;
    apply_noise_profile(state_.noise_profile, data_);
    FitSummary& summary = state_.summary;
    for (const Candidate& candidate : task.candidates) {
      summary.structures.push_back(candidate.structure);
      summary.weights.push_back(candidate.weight);
      summary.converged = summary.converged && candidate.minimum.converged;
    }
    if (structures_.size() == 1) summary.history = task.candidates[0].minimum.history;
    if (exact_) {
      condition_exactly(task);
    } else {
      condition_approximately(task);
    }
    lap("condition");
    return std::move(state_);
  }

 private:
  bool binary() const { return state_.preparation.binary; }
  double offset() const { return state_.preparation.outcome_centre[0]; }
  bool is_default() const { return options_.kernel == "auto"; }

  // Finds the terms. From here on, a binary outcome's rows hold probit sites.
  void search() {
    const Index columns = data_.x.cols() - 1;
    const auto wants_terms = [](const std::string& structure) { return has_component(structure, "terms"); };
    if (binary() || std::any_of(structures_.begin(), structures_.end(), wants_terms)) {
      found_ = search_terms(data_, {columns, columns, binary(), kMaxFactors, exact_ || data_.rows() > 30000 ? 0 : static_cast<int>(knob("RIVALS", 2))});
    }
    if (knob("DEBUG", 0) > 1) for (auto& r : found_.regression) { std::fprintf(stderr, "  %d %.3f", int(r.arms), r.coefficient); for (auto& f : r.term) std::fprintf(stderr, " x%ld%c%.2f", f.column, "*><+-"[int(f.shape)], f.knot); std::fprintf(stderr, "\n"); }
    if (binary()) {
      labels_ = data_.y;
      found_.regression[0].coefficient -= offset();
      const Vector latent = fitted_values(found_.regression, data_.x, data_.controls).cwiseMax(-2.5).cwiseMin(2.5);
      set_probit_sites(labels_, offset(), latent, Vector::Constant(latent.size(), 0.1), data_);
    }
    const auto kMostColumns = static_cast<Index>(knob("KEEP", 100));
    if (is_default() && columns > kMostColumns) keep_columns(most_relevant_columns(data_, found_.regression, kMostColumns));
  }

  void keep_columns(std::vector<Index> kept) {
    const auto uses_dropped = [&](const Regressor& regressor) {
      return std::any_of(regressor.term.begin(), regressor.term.end(), [&](const Factor& factor) {
        return !std::binary_search(kept.begin(), kept.end(), factor.column);
      });
    };
    for (Regression* terms : {&found_.regression, &found_.rivals, &found_.runners_up}) {
      terms->erase(std::remove_if(terms->begin(), terms->end(), uses_dropped), terms->end());
      for (Regressor& regressor : *terms) {
        for (Factor& factor : regressor.term) {
          factor.column = std::lower_bound(kept.begin(), kept.end(), factor.column) - kept.begin();
        }
      }
    }
    state_.preparation.kept = kept;
    kept.push_back(data_.x.cols() - 1);
    data_.x = Matrix(data_.x(Eigen::all, kept));
  }

  TuningTask tuning_task() {
    const auto kMostRowsInOneBlock = static_cast<Index>(knob("ONE_BLOCK", 800));
    const auto block_rows = data_.rows() <= kMostRowsInOneBlock ? kMostRowsInOneBlock : static_cast<Index>(exact_ ? knob("BLOCK", 700) : knob("ABLOCK", 500));
    const auto limit = static_cast<Index>(exact_ ? 4 * block_rows : knob("ALIMIT", 2000));
    TuningTask task;
    Random same = random_;
    task.blocks = deal_blocks(data_, limit, block_rows, random_);
    if (binary()) {
      for (Observations& block : deal_blocks({Matrix(data_.rows(), 0), labels_, labels_, data_.controls}, limit, block_rows, same)) {
        task.labels.push_back(std::move(block.y));
      }
    }
    task.probit_offset = offset();
    task.learn_noise_profile = is_default() && exact_;
    const StructureFactory factory(join_blocks(task.blocks), binary(), rows_, state_.preparation.centre.size(), found_);
    for (const std::string& structure : structures_) {
      task.candidates.push_back({structure, factory.make(exact_ ? structure : smooth_part(structure)), has_component(structure, "terms") ? found_.optimism : 0});
    }
    return task;
  }

  void condition_exactly(const TuningTask& task) {
    const std::vector<Candidate>& candidates = task.candidates;
    if (task.blocks.size() == 1) {
      data_ = task.blocks[0];
    } else if (binary()) {
      const Candidate& best = *std::max_element(candidates.begin(), candidates.end(),
                                                [](const auto& a, const auto& b) { return a.weight < b.weight; });
      for (int sweep = 0; sweep < 3; ++sweep) {
        const Matrix left_out = ExactPosterior(best.prior, best.minimum.theta, data_).leave_one_out();
        set_probit_sites(labels_, offset(), Vector(data_.y - left_out.col(0)), Vector(left_out.col(1) - data_.noise), data_);
      }
    }
    std::vector<Mixture::Member> members(candidates.size());
    parallel_for(static_cast<Index>(members.size()), [&](Index i) {
      const Candidate& candidate = candidates[i];
      members[i] = {candidate.weight,
                    std::make_shared<ExactPosterior>(candidate.prior, candidate.minimum.theta, data_,
                                                     binary() ? 1 : candidate.evaluation.scale, candidate.theta_precision)};
    });
    for (const Mixture::Member& member : members) {
      state_.summary.jitter = std::max(state_.summary.jitter, member.posterior->jitter());
    }
    state_.exact = std::make_shared<Mixture>(std::move(members));
  }

  void condition_approximately(const TuningTask& task) {
    const Observations pilot = join_blocks(task.blocks);
    const Covariance prior = StructureFactory(pilot, binary(), rows_, state_.preparation.centre.size(), found_).make(structures_[0], true);
    const Vector theta = with_tuned_components(prior, task.candidates[0]);
    const auto basis = std::make_shared<const Basis>(
        prior, theta, choose_inducing_points(prior, theta, pilot.x, rows_, random_));
    Vector statistics = empty_statistics(*basis);
    lap("basis");
    add_statistics(*basis, data_, statistics);
    lap("pass");
    state_.approximate = std::make_shared<ApproximatePosterior>(basis, fit_weights(*basis, statistics, nullptr, binary() || rows_ > data_.rows() ? 2 : 0));
    lap("sample");
    if (!binary() && is_default()) learn_noise_profile();
    if (rows_ > data_.rows() || (!binary() && state_.noise_profile.empty())) return;
    if (binary()) data_.y = labels_;
    statistics.setZero();
    add_rows(state_, data_, statistics);
    absorb(state_, statistics);
  }

  void learn_noise_profile() {
    constexpr Index kMostRows = 12000;
    Observations rows = deal_blocks(data_, kMostRows, kMostRows, random_)[0];
    for (int arm = 0; arm < 2; ++arm) {
      parallel_chunks(rows.count(arm), 256, [&](Index offset, Index size) {
        const Index start = rows.start(arm) + offset;
        rows.y.segment(start, size) -= state_.approximate->mean(rows.x.middleRows(start, size)).col(arm);
      });
    }
    state_.noise_profile = fit_noise_profile(std::move(rows), data_.x.cols() - 1);
  }

  const Options& options_;
  Index rows_;
  bool exact_;
  std::vector<std::string> structures_;
  Random random_;
  Model::State state_;
  Observations data_;
  Vector labels_;
  Selection found_;
};

}  // namespace

Model Model::fit(const Table& x, const VectorView& treatment, const VectorView& y, const Options& options) {
  const Execution execution;
  Model model(std::make_shared<State>(Fit(x, treatment, y, options).run()));
  if (model.is_exact() || x.rows() <= kPilotRows || options.total_rows > 0) return model;
  for (int pass = 0; pass < model.passes(); ++pass) model = model.updated(model.summarize(x, treatment, y));
  return model;
}

Objective make_objective(const Table& x, const VectorView& treatment, const VectorView& y,
                         const std::string& kernel, Criterion criterion) {
  const Execution execution;
  Options options;
  options.kernel = kernel;
  options.inference = Inference::kExact;
  return Fit(x, treatment, y, options).objective(criterion);
}

}  // namespace causalgp
