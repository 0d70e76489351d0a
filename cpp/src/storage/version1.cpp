#include "storage/version1.hpp"

#include <algorithm>
#include <utility>

#include "belief/mixture.hpp"
#include "exact/exact_belief.hpp"
#include "indices.hpp"
#include "kernels/features.hpp"
#include "storage/parts.hpp"
#include "weights/weight_belief.hpp"

namespace causalgp {
namespace {

// Its score was a logistic regression, with the intercept last, and its column was 2 × the score − 1.
Score version1_score(const Vector& coefficients, const Pair& support) {
  std::vector<ScaledTerm> terms(coefficients.size());
  for (Index c = 0; c + 1 < coefficients.size(); ++c) terms[c].term = {{c}};
  const auto basis =
      std::make_shared<Basis>(std::vector<Source>{{make_kernel("terms", terms_settings(terms))}});
  return {{{basis, coefficients}}, Vector::Constant(2, 0.5), Vector::LinSpaced(2, -support[1], support[0]),
          Vector::Zero(1),         Vector::Constant(1, 2),   1};
}

// Also returns the columns that its kernels saw: those kept, and then the score's.
Preparation version1_preparation(ArchiveReader& in, std::vector<Index>& seen) {
  Preparation p;
  const bool binary = in.flag();
  p.arms = in.flag() ? std::vector<Index>{1, 0} : std::vector<Index>{0, 1};
  p.units.centre = in.vector();
  const Index columns = p.units.centre.size();
  for (Vector* part : {&p.units.scale, &p.units.lowest, &p.units.highest}) *part = in.vector(columns);
  p.units.order = index_range(0, columns);
  const Vector log_odds = in.vector(columns + 1);
  p.score = version1_score(log_odds, in.vector(2));
  seen = in.indices(columns);
  if (seen.empty()) seen = {0};
  seen.push_back(p.units.columns());
  const Pair centres = in.vector(2);
  const double unit = in.number();
  p.likelihood =
      binary ? likelihood_named("probit").make(centres)
             : likelihood_named("gaussian").make(Eigen::Vector3d(unit, centres[0] / unit, centres[1] / unit));
  return p;
}

// It served only further passes, which a saved model of this version cannot take.
void skip_noise_profile(ArchiveReader& in, Index columns) {
  for (Index left = in.length(); left > 0; --left) {
    in.count();
    in.number();
    read_term(in, columns);
  }
}

// It had a weight for each feature in each arm, and components that differed only in scale shared features.
std::shared_ptr<const Belief> version1_weights(ArchiveReader& in, const std::vector<Index>& seen) {
  const Covariance prior = read_covariance(in);
  const Vector theta = in.vector();
  prior.check(theta, static_cast<Index>(seen.size()));
  std::vector<Source> sources;
  std::vector<Index> components;
  for (std::size_t q = 0; q < prior.components().size(); ++q) {
    const Source source{prior.components()[q].kernel, seen,
                        theta.segment(prior.kernel_slice(q).start, prior.kernel_slice(q).size), in.matrix()};
    const auto is_twin = [&](const Source& other) {
      return have_same_features(*source.kernel, *other.kernel);
    };
    if (std::any_of(sources.begin(), sources.end(), is_twin)) continue;
    sources.push_back(source);
    components.push_back(static_cast<Index>(q));
  }
  const auto basis = std::make_shared<Basis>(sources);
  Gaussian weights{in.matrix().reshaped(), in.symmetric()};
  in.vector();   // The sampler's scales,
  in.vector(2);  // and the noise.
  const Matrix couplings = in.matrix();
  ArchiveReader::require(weights.mean.size() == 2 * basis->width() &&
                         weights.covariance.rows() == weights.mean.size() && couplings.rows() == 4 &&
                         couplings.cols() == static_cast<Index>(prior.components().size()));
  std::vector<Channel> channels;
  channels.reserve(weights.mean.size());
  for (Index j = 0; j < weights.mean.size(); ++j)
    channels.push_back({j % basis->width(), Vector::Unit(2, j / basis->width())});
  Remainder remainder{std::vector<Matrix>(sources.size()), false};
  for (std::size_t s = 0; s < sources.size(); ++s) {
    if (sources[s].points.size() > 0) remainder.couplings[s] = couplings.col(components[s]).reshaped(2, 2);
  }
  return std::make_shared<WeightBelief>(basis, std::move(channels), std::move(weights), std::move(remainder));
}

}  // namespace

Model::State read_version1(ArchiveReader& in) {
  Model::State state;
  std::vector<Index> seen;
  state.preparation = version1_preparation(in, seen);
  skip_noise_profile(in, static_cast<Index>(seen.size()));
  const FitSummary summary = read_summary(in);
  ArchiveReader::require(!summary.weights.empty());
  state.exact = in.flag();
  state.corrects_averages = false;
  std::vector<std::shared_ptr<const Belief>> members(summary.weights.size());
  for (auto& member : members)
    member = in.flag() ? make_exact_belief(read_exact(in, static_cast<Index>(seen.size())), seen)
                       : version1_weights(in, seen);
  const Vector weights = Vector::Map(summary.weights.data(), static_cast<Index>(summary.weights.size()));
  state.fitted = {make_mixture(std::move(members), weights), summary, {Vector::Ones(2)}};
  return state;
}

}  // namespace causalgp
