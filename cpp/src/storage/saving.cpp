// A model as bytes. A change to what is written needs a new kFormat, and a migration from the last.
#include <fstream>
#include <sstream>
#include <utility>

#include "causalgp/runtime.hpp"
#include "indices.hpp"
#include "storage/parts.hpp"
#include "storage/version1.hpp"

namespace causalgp {
namespace {

constexpr Index kFormat = 2;

void write_optional(ArchiveWriter& out, const std::optional<Regression>& regression) {
  out.flag(regression.has_value());
  if (regression) write_regression(out, *regression);
}

std::optional<Regression> read_optional(ArchiveReader& in, const Preparation& p) {
  if (!in.flag()) return std::nullopt;
  return read_regression(in, p.units.columns() + p.score.columns(), p.arm_count(), p.likelihood->periods());
}

void write_preparation(ArchiveWriter& out, const Preparation& p) {
  for (const Vector* part : {&p.units.centre, &p.units.scale, &p.units.lowest, &p.units.highest})
    out.matrix(*part);
  out.indices(p.units.order);
  out.indices(p.arms);
  out.number(p.weight_unit);
  out.count(p.clusters);
  out.text(p.likelihood->kind().name);
  out.matrix(p.likelihood->settings());
  for (const Score::Surface& surface : p.score.surfaces) {
    write_basis(out, *surface.basis);
    out.matrix(surface.weights);
  }
  for (const Vector* part : {&p.score.shares, &p.score.floors, &p.score.centres, &p.score.widths})
    out.matrix(*part);
  out.number(p.score.height);
  write_optional(out, p.noise_profile);
}

Preparation read_preparation(ArchiveReader& in) {
  Preparation p;
  p.units.centre = in.vector();
  const Index columns = p.units.centre.size();
  for (Vector* part : {&p.units.scale, &p.units.lowest, &p.units.highest}) *part = in.vector(columns);
  p.units.order = in.indices(columns);
  p.arms = in.indices(kMaxArms);
  const Index arms = p.arm_count();
  ArchiveReader::require(static_cast<Index>(p.units.order.size()) == columns && arms >= 2 &&
                         std::is_permutation(p.arms.begin(), p.arms.end(), index_range(0, arms).begin()));
  p.weight_unit = in.number();
  p.clusters = in.count();
  const LikelihoodKind& kind = likelihood_named(in.text());
  p.likelihood = kind.make(in.vector());
  p.score.surfaces.resize(arms - 1);
  for (Score::Surface& surface : p.score.surfaces) {
    surface.basis = read_basis(in, p.units.columns(), 1);
    surface.weights = in.vector(surface.basis->features());
  }
  for (Vector* part : {&p.score.shares, &p.score.floors}) *part = in.vector(arms);
  for (Vector* part : {&p.score.centres, &p.score.widths}) *part = in.vector(arms == 2 ? 1 : arms);
  p.score.height = in.number();
  p.noise_profile = read_optional(in, p);
  return p;
}

void write_fitted(ArchiveWriter& out, const Fitted& fitted) {
  fitted.belief->write(out);
  write_summary(out, fitted.summary);
  out.matrix(fitted.variances.dispersion);
  out.number(fitted.variances.level);
  out.number(fitted.variances.own);
  out.matrix(fitted.clusters.means);
  out.matrix(fitted.clusters.covariances);
  out.number(fitted.clusters.spread);
}

Fitted read_fitted(ArchiveReader& in, const Preparation& p) {
  const Index arms = p.arm_count();
  Fitted fitted{read_belief(in, p.units.columns() + p.score.columns(), arms, p.likelihood->periods()),
                read_summary(in),
                {in.vector(arms), in.number(), in.number()},
                {in.matrix(), in.matrix(), in.number()}};
  const ClusterEffects& effects = fitted.clusters;
  ArchiveReader::require(effects.means.rows() == 0 ||
                         (effects.means.cols() == arms && effects.covariances.rows() == arms * arms &&
                          effects.covariances.cols() == effects.means.rows()));
  return fitted;
}

}  // namespace

std::string Model::to_bytes() const {
  ArchiveWriter out;
  out.count(kFormat);
  write_preparation(out, state_->preparation);
  write_optional(out, state_->retention);
  write_fitted(out, state_->fitted);
  out.count(state_->rows);
  out.flag(state_->exact);
  out.flag(state_->corrects_averages);
  return out.finish();
}

Model Model::from_bytes(std::string_view bytes) {
  const Execution execution;
  ArchiveReader in(bytes);
  const Index format = in.count();
  if (format > kFormat) throw InputError("the model was saved by a newer causalgp; upgrade to read it");
  if (format == 1) return Model(std::make_shared<State>(read_version1(in)));
  auto state = std::make_shared<State>();
  state->preparation = read_preparation(in);
  state->retention = read_optional(in, state->preparation);
  state->fitted = read_fitted(in, state->preparation);
  state->rows = in.count(1e15);
  state->exact = in.flag();
  state->corrects_averages = in.flag();
  return Model(std::move(state));
}

// The file starts with its signature, a 4-byte version, and the 8-byte length of the model's bytes, which
// have a version of their own.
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
  std::uint64_t length = 0;
  std::memcpy(&length, &bytes[12], sizeof length);
  if (length == 0) throw InputError("'" + path + "' holds an estimator that is not a CMGP");
  return from_bytes(std::string_view(bytes).substr(kHeader, length));
}

}  // namespace causalgp
