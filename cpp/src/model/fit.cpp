// The steps of a fit: prepare, search, tune, condition.
#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "causalgp/runtime.hpp"
#include "memory.hpp"
#include "model/members.hpp"
#include "model/sampling.hpp"
#include "model/state.hpp"
#include "model/structures.hpp"
#include "parallel.hpp"
#include "search/term_search.hpp"

namespace causalgp {
namespace {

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

class Fit {
 public:
  Fit(const Table& x, const VectorView& treatment, const VectorView& y, const Options& options)
      : options_(options),
        rows_(std::max(x.rows(), options.total_rows)),
        exact_(
            options.inference == Inference::kExact ||
            (options.inference == Inference::kAuto && options.total_rows == 0 && rows_ <= kMaxAutoExactRows)),
        structures_(parse_structures(options.kernel, exact_)),
        random_(options.seed) {
    if (options.max_evaluations < 0) throw InputError("max_evaluations must not be negative");
    const auto solved = std::count_if(structures_.begin(), structures_.end(), std::not_fn(is_sampled));
    if (exact_) require_memory(1.2 * static_cast<double>(solved), x.rows());
    check_rows(x, treatment, y);
    const std::vector<Index> sample = sample_rows(treatment, exact_ ? x.rows() : kPilotRows, random_);
    state_.preparation = Preparation::learn(x, treatment, y, sample);
    smaller_share_ = std::min(treatment.mean(), 1 - treatment.mean());
    data_ = state_.preparation.observations(x, treatment, y, sample);
    search();
  }

  Objective objective(const Criterion& criterion) const {
    if (structures_.size() > 1)
      throw InputError("an objective takes one structure, such as 'lmc', not an average");
    return {factory(data_).make(structures_[0]), {data_}, criterion};
  }

  Model::State run() {
    const std::vector<std::vector<Index>> blocks = tuning_blocks();
    const StructureFactory structures = factory(data_.take(all_rows(blocks)));
    const MemberTask task{structures, blocks, options_, rows_};
    const bool averaged = structures_.size() > 1;
    std::vector<FittedMember> members(structures_.size());

    // Sampled members go first, since the others take over the noise profile that they learn.
    std::vector<std::size_t> solved;
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (exact_ && !is_sampled(structures_[i])) {
        solved.push_back(i);
        continue;
      }
      members[i] = fit_by_sampling(structures_[i], evidence_, task,
                                   is_default() ? &state_.noise_profile : nullptr, averaged);
    }
    const auto solve = [&](Index k) {
      members[solved[k]] = fit_exactly(structures_[solved[k]], evidence_, task, averaged);
    };
    if (options_.optimizer) {
      for (Index k = 0; k < static_cast<Index>(solved.size()); ++k) solve(k);
    } else {
      parallel_for(static_cast<Index>(solved.size()), solve);
    }
    keep(members, averaged ? weigh(members) : Vector::Ones(1));
    return std::move(state_);
  }

 private:
  bool binary() const { return state_.preparation.binary; }
  bool is_default() const { return options_.kernel == "auto"; }

  StructureFactory factory(Observations rows) const {
    return {std::move(rows), binary(), rows_, smaller_share_, state_.preparation.centre.size(), found_};
  }

  // Finds the terms. From here on, a binary outcome's rows hold probit sites.
  void search() {
    const Index columns = data_.x.cols() - 1;
    const auto wants_terms = [](const std::string& structure) { return has_component(structure, "terms"); };
    if (binary() || std::any_of(structures_.begin(), structures_.end(), wants_terms)) {
      const int rivals = data_.rows() > 30000 ? 1 : 3;
      found_ = search_terms(data_, {columns, columns, binary(), kMaxFactors, rivals});
    }
    if (binary()) {
      evidence_.labels = data_.y;
      evidence_.offset = state_.preparation.outcome_centre[0];
      found_.regression[0].coefficient -= evidence_.offset;
      const Vector latent =
          fitted_values(found_.regression, data_.x, data_.controls).cwiseMax(-2.5).cwiseMin(2.5);
      set_probit_sites(evidence_.labels, evidence_.offset, latent, Vector::Constant(latent.size(), 0.1),
                       data_);
    }
    constexpr Index kMostColumns = 100;
    if (is_default() && columns > kMostColumns)
      keep_columns(most_relevant_columns(data_, found_.regression, kMostColumns));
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

  // The default's members are cheaper to tune in small blocks, and their average makes up for it.
  std::vector<std::vector<Index>> tuning_blocks() {
    return deal_blocks(data_, exact_ ? 4000 : 2000, is_default() ? 500 : 1000, random_);
  }

  // Those that would hardly count get no weight, so that predictions need not wait for them.
  Vector weigh(const std::vector<FittedMember>& members) const {
    Matrix residuals(data_.rows(), static_cast<Index>(members.size()));
    Vector optimism(residuals.cols());
    for (Index j = 0; j < residuals.cols(); ++j) {
      residuals.col(j) = data_.y - members[j].left_out;
      optimism[j] = members[j].optimism + (has_component(structures_[j], "terms") ? found_.optimism : 0);
    }
    Vector weights = averaging_weights(residuals, data_, optimism, binary());
    weights = (weights.array() > 0.03 * weights.maxCoeff()).select(weights, 0);
    return weights / weights.sum();
  }

  void keep(const std::vector<FittedMember>& members, const Vector& weights) {
    FitSummary& summary = state_.summary;
    std::vector<Mixture::Member> kept;
    for (Index j = 0; j < weights.size(); ++j) {
      if (weights[j] == 0) continue;
      kept.push_back({weights[j], members[j].posterior});
      summary.structures.push_back(structures_[j]);
      summary.weights.push_back(weights[j]);
      summary.converged = summary.converged && members[j].minimum.converged;
      summary.jitter = std::max(summary.jitter, members[j].jitter);
    }
    if (members.size() == 1) summary.history = members[0].minimum.history;
    state_.exact = exact_;
    state_.posterior = Mixture(std::move(kept));
  }

  const Options& options_;
  Index rows_;
  bool exact_;
  std::vector<std::string> structures_;
  Random random_;
  Model::State state_;
  Evidence evidence_;
  Observations& data_ = evidence_.data;
  double smaller_share_ = 0;
  Selection found_;
};

}  // namespace

Model Model::fit(const Table& x, const VectorView& treatment, const VectorView& y, const Options& options) {
  const Execution execution;
  Model model(std::make_shared<State>(Fit(x, treatment, y, options).run()));
  if (model.is_exact() || x.rows() <= kPilotRows || options.total_rows > 0) return model;
  return model.updated(model.summarize(x, treatment, y));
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
