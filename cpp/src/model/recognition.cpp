#include "model/recognition.hpp"

#include "model/preparation.hpp"
#include "parallel.hpp"
#include "search/term_search.hpp"

namespace causalgp {

std::shared_ptr<const Likelihood> recognise(const std::vector<const LikelihoodKind*>& kinds,
                                            const Responses& all, const Responses& responses,
                                            const Data& data) {
  constexpr Index kMostRows = 4000;
  constexpr double kClearlyBetter = 5;  // In nats.
  std::vector<std::shared_ptr<const Likelihood>> likelihoods(kinds.size());
  const auto count = static_cast<Index>(kinds.size());
  Matrix merits = Matrix::Zero(count, 2);  // Each draft's under its own kind, and under the plainest.
  for (Index k = 0; k < count; ++k) likelihoods[k] = kinds[k]->make(kinds[k]->learn(all));
  if (count == 1 && (likelihoods[0]->is_gaussian() || !likelihoods[0]->is_dispersed())) return likelihoods[0];
  const std::shared_ptr<const Likelihood> plainest = likelihoods[0];
  const auto rows_under = [&](const Likelihood& likelihood) {
    Data rows = data;
    observe(likelihood, responses, rows);
    return rows.sample(kMostRows);
  };
  parallel_for(count, [&](Index k) {
    const std::shared_ptr<const Likelihood> likelihood = likelihoods[k];
    const Data rows = rows_under(*likelihood);
    const Regression found =
        search_terms(rows, *likelihood, {rows.x.cols(), 0, kMaxFactors, 0, kQuickRounds}).regression;
    const auto functional = likelihood->functional({});
    Vector means = (rows.offset + found.values(rows)).unaryExpr([&](double latent) {
      return functional->value(latent) + 1e-300;
    });
    if (responses.exposure.size() > 0)
      means.array() *= responses.exposure(data.sample_rows(kMostRows)).array();
    merits.row(k) << likelihood->log_predictive(rows, means),
        plainest->log_predictive(rows_under(*plainest), means);
    for (const Regressor& regressor : found.regressors)
      merits.row(k).array() -= regressor.term.empty() ? 0 : regressor.cost;
    likelihoods[k] = kinds[k]->make(likelihood->refined(rows, means));
  });
  // A kind must win by its noise, and not because its link happens to suit the draft: the full fit needs no
  // such help.
  merits(0, 0) = merits.col(1).maxCoeff() + kClearlyBetter;
  Index best = 0;
  merits.col(0).maxCoeff(&best);
  return likelihoods[best];
}

}  // namespace causalgp
