#include "storage/parts.hpp"

#include <utility>

#include "belief/mixture.hpp"
#include "exact/exact_belief.hpp"
#include "weights/weight_belief.hpp"

namespace causalgp {
namespace {

std::shared_ptr<const Belief> read_weight_belief(ArchiveReader& in, Index columns, Index arms,
                                                 Index periods) {
  std::shared_ptr<const Basis> basis = read_basis(in, columns, periods);
  std::vector<Channel> channels(in.length());
  for (Channel& channel : channels) {
    channel = {in.count(), in.vector(arms), in.count()};
    ArchiveReader::require(channel.column_in(arms - 1) < basis->width());
  }
  const auto size = static_cast<Index>(channels.size());
  Gaussian weights{in.vector(size), in.symmetric()};
  ArchiveReader::require(size > 0 && weights.covariance.rows() == size);
  Remainder remainder{std::vector<Matrix>(basis->sources().size())};
  for (Matrix& coupling : remainder.couplings) {
    coupling = in.matrix();
    ArchiveReader::require(coupling.size() == 0 || (coupling.rows() == arms && coupling.cols() == arms));
  }
  remainder.in_sums = in.flag();
  return std::make_shared<WeightBelief>(std::move(basis), std::move(channels), std::move(weights),
                                        std::move(remainder));
}

}  // namespace

void write_summary(ArchiveWriter& out, const FitSummary& summary) {
  out.count(summary.structures.size());
  for (std::size_t i = 0; i < summary.structures.size(); ++i) {
    out.text(summary.structures[i]);
    out.number(summary.weights[i]);
  }
  out.matrix(Vector::Map(summary.history.data(), static_cast<Index>(summary.history.size())));
  out.flag(summary.converged);
  out.number(summary.jitter);
}

FitSummary read_summary(ArchiveReader& in) {
  FitSummary summary;
  for (Index left = in.count(); left > 0; --left) {
    summary.structures.push_back(in.text());
    summary.weights.push_back(in.number());
  }
  const Vector history = in.vector();
  summary.history.assign(history.begin(), history.end());
  summary.converged = in.flag();
  summary.jitter = in.number();
  return summary;
}

void write_term(ArchiveWriter& out, const Term& term) {
  out.count(term.size());
  for (const Factor& factor : term) {
    out.count(factor.column);
    out.count(static_cast<std::size_t>(factor.shape));
    out.number(factor.knot);
    out.number(factor.width);
  }
}

Term read_term(ArchiveReader& in, Index columns) {
  Term term(in.count(kMaxFactors));
  for (Factor& factor : term) {
    factor = {in.count(static_cast<double>(columns - 1)),
              static_cast<Factor::Shape>(in.count(static_cast<int>(Factor::Shape::kFall))), in.number(),
              in.number()};
  }
  return term;
}

void write_regression(ArchiveWriter& out, const Regression& regression) {
  out.matrix(regression.directions);
  out.matrix(regression.baseline);
  out.count(regression.regressors.size());
  for (const Regressor& regressor : regression.regressors) {
    write_term(out, regressor.term);
    out.count(regressor.direction);
    out.number(regressor.coefficient);
  }
}

Regression read_regression(ArchiveReader& in, Index columns, Index arms, Index periods) {
  Regression regression{in.matrix(), in.matrix(), std::vector<Regressor>(in.length())};
  ArchiveReader::require(regression.directions.rows() == arms && regression.baseline.rows() == arms &&
                         regression.baseline.cols() == periods);
  for (Regressor& regressor : regression.regressors)
    regressor = {read_term(in, columns), in.count(static_cast<double>(regression.directions.cols() - 1)),
                 in.number()};
  return regression;
}

void write_covariance(ArchiveWriter& out, const Covariance& prior) {
  out.count(prior.components().size());
  for (const Component& component : prior.components()) {
    out.matrix(component.coupling.pattern.reshaped());
    out.matrix(component.coupling.initial_theta);
    out.text(component.kernel->name());
    out.matrix(component.kernel->settings());
  }
  out.matrix(prior.initial_log_noise());
}

Covariance read_covariance(ArchiveReader& in) {
  std::vector<Component> components(in.count(1e4));
  for (Component& component : components) {
    component.coupling = {in.vector(4).reshaped(2, 2), in.vector()};
    const std::string name = in.text();
    component.kernel = make_kernel(name, in.matrix());
  }
  return {std::move(components), in.vector()};
}

// The factor is not kept: it is large, and quick to make again.
void write_exact(ArchiveWriter& out, const ExactPosterior& posterior) {
  write_covariance(out, posterior.prior());
  out.matrix(posterior.theta());
  out.matrix(posterior.data().x);
  out.matrix(posterior.data().y);
  out.matrix(posterior.data().noise);
  out.count(posterior.data().controls);
  out.number(posterior.scale());
  out.symmetric(posterior.theta_precision());
}

std::shared_ptr<const ExactPosterior> read_exact(ArchiveReader& in, Index columns) {
  Covariance prior = read_covariance(in);
  Vector theta = in.vector();
  prior.check(theta, columns);
  Observations data{in.matrix(), in.vector(), in.vector(), in.count()};
  const double scale = in.number();
  return std::make_shared<ExactPosterior>(std::move(prior), std::move(theta), std::move(data), scale,
                                          in.symmetric());
}

void write_basis(ArchiveWriter& out, const Basis& basis) {
  out.count(basis.sources().size());
  for (const Source& source : basis.sources()) {
    out.text(source.kernel->name());
    out.matrix(source.kernel->settings());
    out.indices(source.columns);
    out.matrix(source.theta);
    out.matrix(source.points);
  }
  out.matrix(basis.shapes());
  out.count(basis.timed().size());
  for (const TimedFeature& one : basis.timed()) {
    out.count(one.feature);
    out.count(one.shape);
  }
}

std::shared_ptr<const Basis> read_basis(ArchiveReader& in, Index columns, Index periods) {
  std::vector<Source> sources(in.length());
  for (Source& source : sources) {
    const std::string name = in.text();
    source = {make_kernel(name, in.matrix()), in.indices(columns), in.vector(), in.matrix()};
  }
  Matrix shapes = in.matrix();
  std::vector<TimedFeature> timed(in.length());
  for (TimedFeature& one : timed) one = {in.count(), in.count()};
  auto basis = std::make_shared<Basis>(std::move(sources), std::move(shapes), std::move(timed));
  ArchiveReader::require(basis->periods() == periods && basis->columns_needed() <= columns);
  return basis;
}

std::shared_ptr<const Belief> read_belief(ArchiveReader& in, Index columns, Index arms, Index periods,
                                          int depth) {
  constexpr int kDeepestMixture = 8;
  const std::string name = in.text();
  if (name == "weights") return read_weight_belief(in, columns, arms, periods);
  if (name == "exact") {
    ArchiveReader::require(arms == 2 && periods == 1);
    std::vector<Index> seen = in.indices(columns);
    auto posterior = read_exact(in, seen.empty() ? columns : static_cast<Index>(seen.size()));
    return make_exact_belief(std::move(posterior), std::move(seen));
  }
  ArchiveReader::require(name == "mixture" && depth < kDeepestMixture);
  Vector weights = in.vector();
  ArchiveReader::require(weights.size() > 0);
  std::vector<std::shared_ptr<const Belief>> members(weights.size());
  for (auto& member : members) member = read_belief(in, columns, arms, periods, depth + 1);
  return make_mixture(std::move(members), std::move(weights));
}

}  // namespace causalgp
