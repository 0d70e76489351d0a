#include "model/recognition.hpp"

#include "model/preparation.hpp"
#include "parallel.hpp"
#include "search/term_search.hpp"

namespace causalgp {

std::shared_ptr<const Likelihood> recognise(const std::vector<const LikelihoodKind*>& kinds, const Responses& all, const Responses& responses, const Data& data) {
  constexpr Index kMostRows = 4000;
  constexpr int kRounds = 6;
  constexpr double kClearlyBetter = 5;  // In nats.
  std::vector<std::shared_ptr<const Likelihood>> likelihoods(kinds.size());
  Vector merits = Vector::Zero(static_cast<Index>(kinds.size()));
  parallel_for(merits.size(), [&](Index k) {
    const auto& likelihood = likelihoods[k] = kinds[k]->make(kinds[k]->learn(all));
    if (kinds.size() == 1 && (likelihood->is_gaussian() || !likelihood->is_dispersed())) return;
    Data rows = data;
    observe(*likelihood, responses, rows);
    rows = rows.sample(kMostRows);
    const Regression found = search_terms(rows, *likelihood, {rows.x.cols(), 0, kMaxFactors, 0, kRounds}).regression;
    const Vector latent = rows.offset + found.values(rows);
    merits[k] = likelihood->log_predictive(rows, latent) - (k > 0 ? kClearlyBetter : 0);
    for (const Regressor& regressor : found.regressors) merits[k] -= regressor.term.empty() ? 0 : regressor.cost;
    likelihoods[k] = kinds[k]->make(likelihood->refined(rows, latent));
  });
  Index best = 0;
  merits.maxCoeff(&best);
  return likelihoods[best];
}

}  // namespace causalgp
