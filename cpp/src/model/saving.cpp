// A model as bytes. Each `write` stands beside its reader; a change to a pair needs a new kFormat, and the
// old reader stays.
#include <fstream>
#include <sstream>
#include <utility>

#include "causalgp/runtime.hpp"
#include "model/approximate_posterior.hpp"
#include "model/archive.hpp"
#include "model/state.hpp"

namespace causalgp {
namespace {

constexpr Index kFormat = 1;

void write(ArchiveWriter& out, const Preparation& p) {
  out.count(p.binary ? 1 : 0);
  out.count(p.swapped ? 1 : 0);
  for (const Vector* part : {&p.centre, &p.scale, &p.lowest, &p.highest, &p.log_odds}) out.matrix(*part);
  out.matrix(p.support);
  out.count(p.kept.size());
  for (const Index column : p.kept) out.count(column);
  out.matrix(p.outcome_centre);
  out.number(p.outcome_scale);
}

Preparation read_preparation(ArchiveReader& in) {
  Preparation p;
  p.binary = in.count(1) == 1;
  p.swapped = in.count(1) == 1;
  p.centre = in.vector();
  const Index columns = p.centre.size();
  for (Vector* part : {&p.scale, &p.lowest, &p.highest}) *part = in.vector(columns);
  p.log_odds = in.vector(columns + 1);
  p.support = in.vector(2);
  p.kept.resize(in.count(static_cast<double>(columns)));
  for (Index& column : p.kept) column = in.count(static_cast<double>(columns - 1));
  p.outcome_centre = in.vector(2);
  p.outcome_scale = in.number();
  return p;
}

void write(ArchiveWriter& out, const Regression& regression) {
  out.count(regression.size());
  for (const Regressor& regressor : regression) {
    out.count(static_cast<std::size_t>(regressor.arms));
    out.number(regressor.coefficient);
    out.count(regressor.term.size());
    for (const Factor& factor : regressor.term) {
      out.count(factor.column);
      out.count(static_cast<std::size_t>(factor.shape));
      out.number(factor.knot);
      out.number(factor.width);
    }
  }
}

Regression read_regression(ArchiveReader& in, std::size_t columns) {
  Regression regression(in.count(1e4));
  for (Regressor& regressor : regression) {
    regressor.arms = static_cast<Arms>(in.count(2));
    regressor.coefficient = in.number();
    regressor.term.resize(in.count(kMaxFactors));
    for (Factor& factor : regressor.term) {
      factor = {in.count(static_cast<double>(columns)), static_cast<Factor::Shape>(in.count(4)), in.number(),
                in.number()};
    }
  }
  return regression;
}

void write(ArchiveWriter& out, const FitSummary& summary) {
  out.count(summary.structures.size());
  for (std::size_t i = 0; i < summary.structures.size(); ++i) {
    out.text(summary.structures[i]);
    out.number(summary.weights[i]);
  }
  out.matrix(Vector::Map(summary.history.data(), static_cast<Index>(summary.history.size())));
  out.count(summary.converged ? 1 : 0);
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
  summary.converged = in.count(1) == 1;
  summary.jitter = in.number();
  return summary;
}

void write(ArchiveWriter& out, const Covariance& prior) {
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
void write(ArchiveWriter& out, const ExactPosterior& posterior) {
  write(out, posterior.prior());
  out.matrix(posterior.theta());
  out.matrix(posterior.data().x);
  out.matrix(posterior.data().y);
  out.matrix(posterior.data().noise);
  out.count(posterior.data().controls);
  out.number(posterior.scale());
  out.symmetric(posterior.theta_precision());
}

std::shared_ptr<const Posterior> read_exact(ArchiveReader& in, Index columns) {
  Covariance prior = read_covariance(in);
  Vector theta = in.vector();
  prior.check(theta, columns);
  Observations data{in.matrix(), in.vector(), in.vector(), in.count()};
  const double scale = in.number();
  return std::make_shared<ExactPosterior>(std::move(prior), std::move(theta), std::move(data), scale,
                                          in.symmetric());
}

void write(ArchiveWriter& out, const ApproximatePosterior& posterior) {
  write(out, posterior.basis()->prior());
  out.matrix(posterior.basis()->theta());
  for (const Matrix& points : posterior.basis()->inducing_points()) out.matrix(points);
  const WeightBelief& belief = posterior.belief();
  out.matrix(belief.mean);
  out.symmetric(belief.covariance);
  out.matrix(belief.log_scales);
  out.matrix(belief.noise);
  out.matrix(belief.couplings);
}

std::shared_ptr<const Posterior> read_approximate(ArchiveReader& in, Index columns) {
  Covariance prior = read_covariance(in);
  Vector theta = in.vector();
  prior.check(theta, columns);
  std::vector<Matrix> points(prior.components().size());
  for (Matrix& own : points) own = in.matrix();
  return std::make_shared<ApproximatePosterior>(
      std::make_shared<Basis>(std::move(prior), std::move(theta), std::move(points)),
      WeightBelief{in.matrix(), in.symmetric(), in.vector(), in.vector(2), in.matrix()});
}

void require_known(Index format) {
  if (format > kFormat) throw InputError("the model was saved by a newer causalgp; upgrade to read it");
}

}  // namespace

std::string Model::to_bytes() const {
  ArchiveWriter out;
  out.count(kFormat);
  write(out, state_->preparation);
  write(out, state_->noise_profile);
  write(out, state_->summary);
  out.count(is_exact() ? 1 : 0);
  for (const Mixture::Member& member : state_->posterior.members()) {
    const auto* exact = dynamic_cast<const ExactPosterior*>(member.posterior.get());
    out.count(exact != nullptr ? 1 : 0);
    if (exact != nullptr) {
      write(out, *exact);
    } else {
      write(out, dynamic_cast<const ApproximatePosterior&>(*member.posterior));
    }
  }
  return out.finish();
}

Model Model::from_bytes(std::string_view bytes) {
  const Execution execution;
  ArchiveReader in(bytes);
  require_known(in.count());
  auto state = std::make_shared<State>();
  state->preparation = read_preparation(in);
  const std::size_t kept = std::max<std::size_t>(state->preparation.kept.size(), 1);
  state->noise_profile = read_regression(in, kept);
  state->summary = read_summary(in);
  state->exact = in.count(1) == 1;
  std::vector<Mixture::Member> members;
  for (const double weight : state->summary.weights) {
    const auto read = in.count(1) == 1 ? read_exact : read_approximate;
    members.push_back({weight, read(in, static_cast<Index>(kept) + 1)});
  }
  ArchiveReader::require(!members.empty());
  state->posterior = Mixture(std::move(members));
  return Model(std::move(state));
}

// The file starts with its signature, a 4-byte version, and the 8-byte length of the model's bytes.
Model Model::load(const std::string& path) {
  constexpr std::size_t kHeader = 20;
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot open '" + path + "'");
  std::ostringstream buffer;
  buffer << file.rdbuf();
  const std::string bytes = buffer.str();
  if (bytes.size() < kHeader || bytes.compare(0, 8, "CAUSALGP") != 0) {
    throw InputError("'" + path + "' is not a saved causalgp model");
  }
  std::uint32_t version = 0;
  std::uint64_t length = 0;
  std::memcpy(&version, &bytes[8], sizeof version);
  std::memcpy(&length, &bytes[12], sizeof length);
  require_known(version);
  if (length == 0) throw InputError("'" + path + "' holds an estimator that is not a CMGP");
  return from_bytes(std::string_view(bytes).substr(kHeader, length));
}

}  // namespace causalgp
