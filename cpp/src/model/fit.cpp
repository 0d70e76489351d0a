// The steps of a fit: prepare the rows, fit the score, draft, and take one of the two routes.
#include <algorithm>
#include <numeric>
#include <utility>

#include "causalgp/runtime.hpp"
#include "exact/covariances.hpp"
#include "exact/exact_fit.hpp"
#include "memory.hpp"
#include "model/noise_profile.hpp"
#include "model/recognition.hpp"
#include "model/retention.hpp"
#include "model/state.hpp"
#include "prior/prior.hpp"
#include "weights/weight_fit.hpp"

namespace causalgp {
namespace {

constexpr Index kMostRowsForNoise = 8000;

bool goes_exact(const Input& input, const Options& options, const Plan& plan) {
  const bool can = options.arms == 2 && input.roles.event.size() == 0 && input.roles.cluster.size() == 0;
  if (options.inference == Inference::kAuto)
    return can && options.total_rows == 0 && input.rows() <= kMaxAutoExactRows &&
           !plan.whole().has(Part::kTerms);
  if (options.inference == Inference::kApproximate) return false;
  if (options.total_rows > 0)
    throw InputError("exact inference needs all the rows at once, so it takes no total_rows");
  if (!can)
    throw InputError("exact inference takes two arms, with no events and no clusters; use inference 'auto'");
  require_memory(1.2 * static_cast<double>(plan.structures.size()), input.rows());
  return true;
}

// All the rows of each arm, in the model's order.
std::vector<Index> all_arm_rows(const Input& input, const Options& options, const Preparation& preparation) {
  std::vector<Index> counts(options.arms);
  for (Index i = 0; i < input.rows(); ++i) ++counts[input.arm(i)];
  std::vector<Index> rows(options.arms);
  for (Index arm = 0; arm < options.arms; ++arm) {
    const Index stated =
        options.arm_rows.empty() ? counts[arm] * options.total_rows / input.rows() : options.arm_rows[arm];
    rows[preparation.arms[arm]] = std::max(counts[arm], stated);
  }
  return rows;
}

// What both routes start from.
struct Start {
  Preparation preparation;
  Data data;
  Draft draft;
  std::vector<Regressor> suspects;
};

Start start_fit(const Input& input, const Options& options, const Plan& plan, bool exact, bool in_place) {
  constexpr int kRivals = 3;
  constexpr Index kMostRowsForAllRivals = 30000;
  if (options.max_evaluations < 0) throw InputError("max_evaluations must not be negative");
  if (!options.arm_rows.empty() && static_cast<Index>(options.arm_rows.size()) != options.arms)
    throw InputError("arm_rows needs an entry for each arm");
  Preparation preparation = Preparation::learn(input, options, in_place);
  const std::vector<Index> arm_rows = all_arm_rows(input, options, preparation);
  std::vector<Index> rows = preparation.canonical_order(input);
  const Responses all = preparation.responses(input, rows);
  // The kind of outcome is judged on every row, since a sample may miss the few that rule one out.
  const std::vector<const LikelihoodKind*> kinds = likelihood_kinds(options.outcome, all);
  if (!exact && input.rows() > kPilotRows) {
    Data places = Data::plain({}, all.y, {});
    for (Index arm = 0; arm < options.arms; ++arm)
      places.ends.push_back((all.arm.array() <= static_cast<double>(arm)).count());
    std::vector<Index> pilot = places.sample_rows(kPilotRows);
    for (Index& place : pilot) place = rows[place];
    rows = std::move(pilot);
  }
  Data data = preparation.data(input, rows);
  const Responses responses = preparation.responses(input, rows);
  preparation.likelihood = recognise(kinds, all, responses, data);
  const Likelihood& likelihood = *preparation.likelihood;
  observe(likelihood, responses, data);

  FittedScore scored = fit_score(data, arm_rows);
  preparation.score = std::move(scored.score);
  const Index covariates = data.x.cols();
  const Structure whole = plan.whole();
  const auto add_score = [&] {
    data.x.conservativeResize(Eigen::NoChange, covariates + scored.columns.cols());
    data.x.rightCols(scored.columns.cols()) = scored.columns;
  };
  if (whole.has(Part::kPropensity)) add_score();

  SearchOptions search{covariates, likelihood.is_gaussian() ? 0 : prior::kLinkTermCost};
  // Without terms, the search only finds where to take the first sites and how noisy the rows are.
  if (!whole.has(Part::kTerms)) search.rounds = kQuickRounds;
  if (whole.has(Part::kTerms) && !exact) search.rivals = data.rows() > kMostRowsForAllRivals ? 1 : kRivals;
  Findings findings = search_terms(data, likelihood, search);
  if (!whole.has(Part::kPropensity)) add_score();
  Draft draft = make_draft(data, likelihood, std::move(findings), covariates, arm_rows);
  if (whole.has(Part::kPropensity)) draft.pairs = scored.suspects.pairs;
  if (whole.has(Part::kPairs)) find_pairs(data, likelihood, 0, draft);
  return {std::move(preparation), std::move(data), std::move(draft), std::move(scored.suspects.terms)};
}

// Gives the rows the noise that these latent values leave, and returns whether it is uneven.
bool learn_noise(Start& start, const std::function<Vector(const Data&)>& latent) {
  if (!start.preparation.likelihood->is_gaussian()) return false;
  const Data sample = start.data.sample(kMostRowsForNoise);
  start.preparation.noise_profile =
      fit_noise_profile(sample, sample.y.col(0) - sample.offset - latent(sample));
  start.data.noise = noise_of(start.preparation.noise_profile, start.data);
  return start.preparation.noise_profile.has_value();
}

WeightFit fit_weights(Start& start, const Options& options, const Plan& plan) {
  constexpr WeightFit::Effort kEffort{4, 6};  // With it, another seed moves effects by about 0.1 SD.
  const Preparation& preparation = start.preparation;
  const Likelihood& likelihood = *preparation.likelihood;
  const Draft& draft = start.draft;
  const WeightRecipe recipe{start.suspects, preparation.score.absences(draft.covariates)};
  // Clusters start out mattering, so that features do not take their effects first.
  const double cluster_variance = preparation.clusters > 0 ? draft.noise * draft.noise / 4 : 0;
  WeightFit fit(make_weight_prior(start.data, likelihood, plan, draft, recipe, options),
                preparation.likelihood, {draft.problem.dispersion, cluster_variance, cluster_variance / 4},
                preparation.clusters, kEffort, options.seed);
  const bool whole = draft.rows == start.data.rows();
  fit.warm_up(start.data);
  const auto latent = [&](const Data& rows) -> Vector {
    return latent_at(fit.basis(), fit.position(), rows);
  };
  if (plan.whole().has(Part::kNoise) && learn_noise(start, latent)) {
    const Data sample = start.data.sample(kMostRowsForNoise);
    const Vector squares =
        sample.weight.cwiseProduct((sample.y.col(0) - sample.offset - latent(sample)).cwiseAbs2());
    Vector factors(sample.arms());
    for (Index arm = 0; arm < sample.arms(); ++arm)
      factors[arm] =
          (sample.of_arm(arm, squares).cwiseQuotient(sample.of_arm(arm, sample.noise)).sum() + 1e-100) /
          (sample.of_arm(arm, squares).sum() + 1e-100);
    fit.restart(factors);
  }
  if (whole) {
    fit.finish(start.data);
  } else {
    fit.restart();
  }
  return fit;
}

}  // namespace

Model Model::fit(const Table& x, const VectorView& treatment, const VectorView& y, const Options& options,
                 const Roles& roles) {
  const Execution execution;
  const Input input{x, treatment, y, roles};
  const Plan plan = Plan::parse(options.kernel);
  auto state = std::make_shared<State>();
  state->exact = goes_exact(input, options, plan);
  Start start = start_fit(input, options, plan, state->exact, false);
  state->rows = start.draft.rows;
  state->retention = fit_retention(start.data, *start.preparation.likelihood);
  if (state->exact) {
    if (plan.whole().has(Part::kNoise))
      learn_noise(start, [&](const Data& rows) { return start.draft.findings.regression.values(rows); });
    state->exact_fit =
        std::make_shared<ExactFit>(start.data, start.preparation.likelihood, plan, start.draft, options);
    state->fitted = state->exact_fit->fitted();
  } else {
    state->weight_fit = std::make_shared<WeightFit>(fit_weights(start, options, plan));
    state->fitted = state->weight_fit->fitted();
  }
  state->preparation = std::move(start.preparation);
  Model model(std::move(state));
  while (model.needs_pass() && options.total_rows == 0)
    model = model.updated(model.summarize(x, treatment, y, roles));
  return model;
}

Objective make_objective(const Table& x, const VectorView& treatment, const VectorView& y,
                         const std::string& kernel, Criterion criterion) {
  const Execution execution;
  const Roles none;
  const Input input{x, treatment, y, none};
  Options options;
  options.inference = Inference::kExact;
  const Plan plan = Plan::parse(kernel);
  if (plan.structures.size() > 1)
    throw InputError("an objective takes one structure, such as 'lmc', not an average");
  const Start start = start_fit(input, options, plan, goes_exact(input, options, plan), true);
  const bool learn_noise = start.preparation.likelihood->is_gaussian();
  Observations rows = observations_of(start.data, start.draft.problem, learn_noise);
  Covariance prior =
      make_covariance(plan.structures[0], rows, start.draft.covariates, start.draft, learn_noise);
  return {std::move(prior), {std::move(rows)}, criterion};
}

}  // namespace causalgp
