#include "model/structures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <utility>

#include "causalgp/model.hpp"
#include "kernels/features.hpp"
#include "linalg/dense.hpp"

namespace causalgp {
namespace {

constexpr std::array kComponents{"rbf",    "matern32", "matern52",   "index", "additive",
                                 "effect", "terms",    "propensity", "lmc",   "separate"};

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) {
    part.erase(std::remove(part.begin(), part.end(), ' '), part.end());
    parts.push_back(part);
  }
  return parts;
}

PairMatrix pattern_of(Arms arms) {
  const Pair acts(acts_in(arms, 0) ? 1 : 0, acts_in(arms, 1) ? 1 : 0);
  return acts * acts.transpose();
}

// A hinge's derivative in its knot is a step. With these steps the knots stay uncertain, and go on being
// refined by rows that the search did not see.
Regression knot_shifts(const Regression& regression) {
  constexpr double kShift = 0.04;
  Regression shifts;
  for (const Regressor& regressor : regression) {
    for (std::size_t i = 0; i < regressor.term.size(); ++i) {
      const Factor& factor = regressor.term[i];
      if (factor.is_step() || factor.shape == Factor::Shape::kLine) continue;
      Regressor& shift = shifts.emplace_back(regressor);
      shift.term[i] = {factor.column,
                       factor.shape == Factor::Shape::kRise ? Factor::Shape::kAbove : Factor::Shape::kBelow,
                       factor.knot, kShift};
      shift.coefficient *= kShift;
    }
  }
  return shifts;
}

// Sharper steps across each threshold's blur, with which rows that the search did not see can narrow it.
Regression threshold_pieces(const Regression& regression) {
  Regression pieces;
  for (const Regressor& regressor : regression) {
    for (std::size_t i = 0; i < regressor.term.size(); ++i) {
      const Factor& factor = regressor.term[i];
      if (factor.width == 0 || factor.width > 0.02) continue;
      for (const double place : {-0.6, -0.3, 0.0, 0.3, 0.6}) {
        Regressor& piece = pieces.emplace_back(regressor);
        piece.term[i] = {factor.column, factor.shape, factor.knot + (place * factor.width),
                         0.3 * factor.width};
      }
    }
  }
  return pieces;
}

// A term's scale is the size of its coefficient.
template <typename Add>
void for_each_term(const Selection& found, bool for_sampling, const Add& add) {
  constexpr double kOff = 0.01;
  // A scale read off the data flatters its term, so the sampler asks this many nats more than the search did.
  constexpr double kSurcharge = 0.7;
  const auto scale = [](const Regressor& regressor) { return std::abs(regressor.coefficient) + 1e-12; };
  const auto add_chosen = [&](const Regression& chosen) {
    for (const Regressor& r : chosen) {
      if (!r.term.empty()) add(r.term, r.arms, {scale(r), kOff * scale(r), r.cost + kSurcharge});
    }
  };
  add_chosen(found.regression);
  if (!for_sampling) return;
  add_chosen(found.rivals);
  for (const Regressor& r : knot_shifts(found.regression)) add(r.term, r.arms, {scale(r)});
  for (const Regressor& r : found.runners_up)
    add(r.term, r.arms, {kOff * scale(r), scale(r), -r.cost - kSurcharge});
}

}  // namespace

std::vector<std::string> parse_structures(const std::string& kernel, bool exact) {
  if (kernel == "auto") {
    if (!exact) return {"propensity+terms+additive+effect+index+matern52"};
    return {"propensity+terms+additive+effect", "propensity+additive+effect+matern52",
            "propensity+index+matern52"};
  }
  const std::vector<std::string> structures = split(kernel, ',');
  for (const std::string& structure : structures) {
    for (const std::string& name : split(structure, '+')) {
      if (std::find(kComponents.begin(), kComponents.end(), name) != kComponents.end()) continue;
      std::string message = "kernel has no component '" + name + "'; use 'auto', or a sum of:";
      for (const char* known : kComponents) message.append(" ").append(known);
      throw InputError(message);
    }
  }
  if (!exact && structures.size() > 1) throw InputError("an average of structures needs exact inference");
  return structures;
}

std::string without_additive(const std::string& structure) {
  std::string rest;
  for (const std::string& name : split(structure, '+')) {
    if (name != "additive" && name != "effect") rest += (rest.empty() ? "" : "+") + name;
  }
  return rest;
}

bool is_sampled(const std::string& structure) {
  const std::vector<std::string> names = split(without_additive(structure), '+');
  const auto has_features = [](const std::string& name) { return name == "terms" || name == "propensity"; };
  return has_component(structure, "terms") && std::all_of(names.begin(), names.end(), has_features);
}

bool has_component(const std::string& structure, const std::string& component) {
  const std::vector<std::string> names = split(structure, '+');
  return std::find(names.begin(), names.end(), component) != names.end();
}

StructureFactory::StructureFactory(Observations data, bool binary, Index rows, double smaller_share,
                                   Index choices, Selection terms)
    : data_(std::move(data)),
      binary_(binary),
      rows_(rows),
      smaller_share_(smaller_share),
      choices_(std::max<Index>(choices, 1)),
      terms_(std::move(terms)),
      columns_(data_.x.cols() - 1) {
  Matrix x = data_.x.leftCols(columns_);
  Vector y = data_.y;
  for (int arm = 0; arm < 2; ++arm) {
    auto own = x.middleRows(data_.start(arm), data_.count(arm));
    own.rowwise() -= own.colwise().mean().eval();
  }
  const Vector root = data_.noise.cwiseSqrt().cwiseInverse();
  x = root.asDiagonal() * x;
  Matrix gram = Matrix::Identity(columns_, columns_) * static_cast<double>(columns_);
  add_gram(1, x, Op::kTransposed, gram);
  slopes_ = x.transpose() * root.cwiseProduct(y);
  solve_cholesky(jittered_cholesky(std::move(gram)), slopes_);
  const Vector residual = terms_.regression.empty()
                              ? Vector(y - x * slopes_)
                              : Vector(y - fitted_values(terms_.regression, data_.x, data_.controls));
  const Vector effect =
      fitted_values(terms_.regression, data_.x, 0) - fitted_values(terms_.regression, data_.x, data_.rows());
  effect_sd_ = std::sqrt((effect.array() - effect.mean()).square().mean());
  for (int arm = 0; arm < 2; ++arm) {
    // A few rows of unit size steady the estimates in a small arm.
    const auto size = [&](const Vector& values) {
      const double sum = values.segment(data_.start(arm), data_.count(arm)).squaredNorm();
      return std::sqrt((sum + (5 * values.squaredNorm() / static_cast<double>(values.size()))) /
                       static_cast<double>(data_.count(arm) + 5)) +
             0.003;
    };
    outcome_sd_[arm] = binary_ ? 0.6 : size(y);
    noise_sd_[arm] = binary_ ? 1 : size(residual);
  }
}

Component StructureFactory::additive_component(bool shared, double share) const {
  const auto rows = static_cast<double>(rows_);
  const auto waves = static_cast<Index>(std::clamp(0.8 * std::cbrt(rows), 4.0, 20.0));
  // The effect's prior is for what the terms missed, which shrinks as the smaller arm grows. Where they found
  // strong modifiers, weaker ones are likely too.
  const double missable = noise_sd_[1] * std::pow(std::min(8.0, 400 / (rows * smaller_share_)), 0.35);
  const double amplitude = shared
                               ? share * outcome_sd_.minCoeff() / 2
                               : ((binary_ ? 0.3 : 0.18) * missable) + (std::min(missable, effect_sd_) / 2);
  // A column that survived screening keeps the prior that it had among all of them.
  const double screened = std::sqrt(static_cast<double>(columns_) / static_cast<double>(choices_));
  const Matrix settings =
      additive_settings(data_.x.leftCols(columns_), waves, screened * amplitude, shared ? 1 : 2);
  return {{pattern_of(shared ? Arms::kBoth : Arms::kTreated), Vector::Zero(1)},
          make_kernel("additive", settings)};
}

void StructureFactory::add_component(const std::string& name, double share,
                                     std::vector<Component>& components) const {
  const Vector lengths =
      Vector::Constant(columns_, std::log(0.5 / std::sqrt(static_cast<double>(columns_) + 4)));
  if (name == "lmc") {
    // Each kernel starts nearly all in one arm, as in the paper's eq. 12.
    for (const Pair& lean : {Pair(1, 0.3), Pair(0.3, 1)}) {
      components.push_back(
          {Coupling::free(outcome_sd_.cwiseProduct(lean), 0.5), make_kernel("rbf", lengths)});
    }
  } else if (name == "separate") {
    for (int arm = 0; arm < 2; ++arm) {
      components.push_back(
          {{pattern_of(static_cast<Arms>(arm)), Vector::Constant(1, std::log(outcome_sd_[arm]))},
           make_kernel("rbf", lengths)});
    }
  } else if (name == "additive" || name == "effect") {
    components.push_back(additive_component(name == "additive", share));
  } else if (name == "index") {
    Vector start(columns_ + 1);
    start << std::log(0.4), (slopes_.array() + 1e-9).matrix().normalized();
    components.push_back({Coupling::free(share * 3 * outcome_sd_, 0.9), make_kernel(name, start)});
  } else if (name != "terms" && name != "propensity") {
    components.push_back({Coupling::free(share * outcome_sd_, 0.9), make_kernel(name, lengths)});
  }
}

Covariance StructureFactory::make(const std::string& structure, bool for_sampling) const {
  std::array<std::vector<Term>, 3> terms;
  std::array<std::vector<TermPrior>, 3> priors;
  const auto add = [&](const Term& term, Arms arms, const TermPrior& prior) {
    terms[static_cast<std::size_t>(arms)].push_back(term);
    priors[static_cast<std::size_t>(arms)].push_back(prior);
  };
  // Centring an arm on its own mean is biased under confounding, so each arm's level stays free.
  constexpr double kLevelSd = 2;
  add({}, has_component(structure, "separate") ? Arms::kControl : Arms::kBoth, {kLevelSd});
  add({}, Arms::kTreated, {binary_ ? 1 : kLevelSd});
  // Shrinking the outcome's dependence on the propensity would pass that dependence off as an effect.
  if (has_component(structure, "propensity")) add({{columns_}}, Arms::kBoth, {noise_sd_.mean()});
  const bool searched = has_component(structure, "terms");
  if (searched) for_each_term(terms_, for_sampling, add);
  if (searched && for_sampling && rows_ > kPilotRows) {
    for (const Regressor& r : threshold_pieces(terms_.regression))
      add(r.term, r.arms, {(std::abs(r.coefficient) / 2) + 1e-12});
  }
  std::vector<Component> components;
  for (std::size_t arms = 0; arms < 3; ++arms) {
    if (terms[arms].empty()) continue;
    components.push_back({{pattern_of(static_cast<Arms>(arms)), {}},
                          make_kernel("terms", terms_settings(terms[arms], priors[arms]))});
  }
  // The first component is expected to explain the outcome, and the rest to mop up.
  double share = searched ? 0.15 : 1;
  for (const std::string& name : split(structure, '+')) {
    if (name == "terms" || name == "propensity") continue;
    add_component(name, share, components);
    share = std::min(share, 0.3);
  }
  return {std::move(components), binary_ ? Vector() : Vector(noise_sd_.array().log())};
}

}  // namespace causalgp
