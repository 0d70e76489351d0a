// The sampler of prior scales, against its posterior written out state by state.
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <algorithm>
#include <vector>

#include "expect.hpp"
#include "fixtures.hpp"
#include "weights/scale_sampler.hpp"
#include "weights/switches.hpp"

namespace causalgp::test {
namespace {

ScaleFamily family_of(const Vector& scales, Index levels, std::uint64_t seed, double unlisted = 0) {
  return {scales, 0.7 * normal_matrix(scales.size(), levels, seed), 0.5 * normal_matrix(levels, 1, seed + 1),
          unlisted};
}

// A fixed weight, a pair on a grid wider than the sampler's window, a graded weight, and three switches.
ScalePrior every_group(double cost) {
  return {{family_of(Vector::Ones(1), 1, 1), family_of(Vector::LinSpaced(11, -2, 1).array().exp(), 2, 3),
           family_of(Pair(0.2, 1.5), 1, 5), family_of(Eigen::Vector3d(0, 0.5, 2), 2, 7, 2),
           family_of(Pair(0, 1), 1, 9)},
          {{0, 1, 0}, {1, 2, 1}, {3, 1, 2}, {4, 1, 3, cost}, {5, 1, 3, cost + 0.5}, {6, 1, 4, cost}}};
}

// The last three columns are close rivals.
Matrix rival_columns() {
  Matrix x = normal_matrix(12, 7, 11);
  x.rightCols(3) = (0.05 * x.rightCols(3)).colwise() + normal_matrix(12, 1, 12).col(0);
  return x;
}

Vector prior_sds(const ScalePrior& prior, const ScaleState& state) {
  Vector sds(prior.groups.back().start + 1);
  for (std::size_t g = 0; g < prior.groups.size(); ++g) {
    const ScaleGroup& group = prior.groups[g];
    sds.segment(group.start, group.size).setConstant(prior.families[group.family].scales[state.choices[g]]);
  }
  return sds;
}

ScaleState first_state(const ScalePrior& prior) {
  return {std::vector<Index>(prior.groups.size()), std::vector<Index>(prior.families.size())};
}

// Counts through every state; false after the last.
bool next_state(const ScalePrior& prior, ScaleState& state) {
  for (std::size_t g = 0; g < prior.groups.size(); ++g) {
    if (++state.choices[g] < prior.families[prior.groups[g].family].scales.size()) return true;
    state.choices[g] = 0;
  }
  for (std::size_t f = 0; f < prior.families.size(); ++f) {
    if (++state.levels[f] < prior.families[f].level_prior.size()) return true;
    state.levels[f] = 0;
  }
  return false;
}

double log_prior_of(const ScalePrior& prior, const ScaleState& state) {
  double total = 0;
  for (std::size_t f = 0; f < prior.families.size(); ++f) {
    const ScaleFamily& family = prior.families[f];
    total += family.level_prior[state.levels[f]] + (family.unlisted * family.log_prior(0, state.levels[f]));
  }
  for (std::size_t g = 0; g < prior.groups.size(); ++g) {
    const ScaleGroup& group = prior.groups[g];
    total += prior.families[group.family].log_prior(state.choices[g], state.levels[group.family]) -
             (state.choices[g] > 0 ? group.cost : 0);
  }
  return total;
}

// Of y = xw + unit noise, up to a constant.
double log_evidence_of(const Matrix& x, const Vector& y, const Vector& sds) {
  const Matrix scaled = x * sds.asDiagonal();
  const Eigen::PartialPivLU<Matrix> factor(scaled * scaled.transpose() +
                                           Matrix::Identity(x.rows(), x.rows()));
  return -(y.dot(factor.solve(y)) + std::log(factor.determinant())) / 2;
}

// An indicator of each value of each choice and level.
Vector indicators_of(const ScaleState& state) {
  constexpr Index kMostValues = 11;
  Matrix table = Matrix::Zero(kMostValues, static_cast<Index>(state.choices.size() + state.levels.size()));
  Index column = 0;
  for (const auto* part : {&state.choices, &state.levels}) {
    for (const Index value : *part) table(value, column++) = 1;
  }
  return table.reshaped();
}

void one_round(const ScaleSampler& sampler, ScaleState& state, Random& random) {
  sampler.move_switches(state, random);
  sampler.open_windows(state, random);
  sampler.move_graded(state, sampler.condition(state), random);
}

}  // namespace

TEST_CASE("switches give the evidence of dense solves, whatever their history") {
  const Matrix x = rival_columns();
  const Vector y = normal_matrix(12, 1, 13);
  Matrix both(12, 8);
  both << x, y;
  Switches switches(both.transpose() * both);
  Vector sds = Vector::Zero(7);
  const auto dense_odds = [&](Vector others, Index j) {
    others[j] = 0;
    return log_evidence_of(x, y, others + 1.5 * Vector::Unit(7, j)) - log_evidence_of(x, y, others);
  };
  Random random(0);
  for (int step = 0; step < 40; ++step) {
    const Index changed = random.below(7);
    sds[changed] = 0.8 * static_cast<double>(random.below(3));
    switches.set(changed, sds[changed] * sds[changed]);
    const Index j = random.below(7);
    CHECK(switches.evidence(j).log_odds(2.25) == Approx(dense_odds(sds, j)).margin(1e-8));
    if (sds[changed] == 0 || sds[j] > 0) continue;
    const Vector without = sds - sds[changed] * Vector::Unit(7, changed);
    CHECK(switches.evidence_without(j, changed).log_odds(2.25) ==
          Approx(dense_odds(without, j)).margin(1e-8));
  }
}

TEST_CASE("the weights' posterior given the scales is that of a dense solve") {
  const ScalePrior prior = every_group(0);
  const Matrix x = rival_columns();
  const Vector y = normal_matrix(12, 1, 13);
  const ScaleState state{{0, 7, 1, 2, 0, 1}, {0, 0, 0, 0, 0}};
  const Conditional given = ScaleSampler(prior, x.transpose() * x, x.transpose() * y).condition(state);
  REQUIRE(given.weights == std::vector<Index>{0, 1, 2, 3, 4, 6});
  const Matrix scaled = (x * prior_sds(prior, state).asDiagonal())(Eigen::indexing::all, given.weights);
  const Matrix covariance = (scaled.transpose() * scaled + Matrix::Identity(6, 6)).inverse();
  CHECK_CLOSE(Matrix(given.covariance.selfadjointView<Eigen::Lower>()), covariance, 1e-9);
  CHECK_CLOSE(given.mean, covariance * scaled.transpose() * y, 1e-9);
}

TEST_CASE("faint weights keep their prior, and leave the others' posterior nearly as it is") {
  // Waves that fall in size, as an additive kernel's do.
  constexpr Index kWaves = 12;
  const ScalePrior prior{{family_of(Vector::LinSpaced(11, -4, 1).array().exp(), 1, 3)}, {{0, kWaves, 0}}};
  const Matrix x = normal_matrix(200, kWaves, 11) *
                   Vector::LinSpaced(kWaves, 1, kWaves).array().pow(-1.5).matrix().asDiagonal();
  const Vector y = 0.1 * x.col(0) + normal_matrix(200, 1, 13);
  const ScaleSampler sampler(prior, x.transpose() * x, x.transpose() * y);
  const double scale = prior.families[0].scales[4];
  const Conditional given = sampler.condition({{4}, {0}});
  REQUIRE(given.weights.size() < kWaves / 2 + 1);
  CHECK_CLOSE(given.prior_variances, Vector::Constant(kWaves, scale * scale), 1e-12);
  const Matrix covariance = (scale * scale * x.transpose() * x + Matrix::Identity(kWaves, kWaves)).inverse();
  const Vector mean = scale * covariance * x.transpose() * y;
  CHECK((given.mean - mean(given.weights)).cwiseAbs().maxCoeff() < 0.01);
  CHECK((given.covariance.diagonal() - covariance.diagonal()(given.weights)).cwiseAbs().maxCoeff() < 0.001);
  CHECK(covariance.diagonal().tail(kWaves - given.mean.size()).minCoeff() > 0.98);
  // A move to the top of a window must see the weights that would count there.
  CHECK(sampler.condition({{4}, {0}, {10}}).weights.size() == kWaves);
}

TEST_CASE("the chain visits each choice and level as often as the enumerated posterior says") {
  // With a strong signal and a high cost just one rival is ever on, so only swaps move between them.
  const auto [signal, cost] = GENERATE(std::pair(0.5, 0.5), std::pair(4.0, 12.0));
  const ScalePrior prior = every_group(cost);
  const Matrix x = rival_columns();
  const Vector y = x.col(1) + signal * x.col(5) + normal_matrix(12, 1, 13);
  ScaleState state = first_state(prior);
  Vector expected = 0 * indicators_of(state);
  double total = 0;
  do {
    const double weight =
        std::exp(log_prior_of(prior, state) + log_evidence_of(x, y, prior_sds(prior, state)));
    expected += weight * indicators_of(state);
    total += weight;
  } while (next_state(prior, state));

  constexpr int kRounds = 6000;
  const ScaleSampler sampler(prior, x.transpose() * x, x.transpose() * y);
  Random random(1);
  Vector visits = 0 * expected;
  for (int round = 0; round < kRounds; ++round) {
    one_round(sampler, state, random);
    visits += indicators_of(state);
  }
  CHECK_CLOSE(visits / kRounds, expected / total, 0.03);
}

// Talts, Betancourt, Simpson, Vehtari and Gelman (2018).
TEST_CASE("weights drawn from the prior rank uniformly among the chain's draws") {
  constexpr int kCohorts = 300;
  constexpr int kRanks = 5;
  constexpr int kThinning = 3;
  constexpr double kChiSquareLimit = 20;  // With 4 degrees of freedom, passed 1 time in 2,000.
  const ScalePrior prior = every_group(0.5);
  const Matrix x = rival_columns();
  std::vector<ScaleState> states;
  std::vector<double> masses{0};
  ScaleState state = first_state(prior);
  do {
    states.push_back(state);
    masses.push_back(masses.back() + std::exp(log_prior_of(prior, state)));
  } while (next_state(prior, state));

  Random random(2);
  Matrix counts = Matrix::Zero(kRanks, 7);
  for (int cohort = 0; cohort < kCohorts; ++cohort) {
    const auto place = std::lower_bound(masses.begin(), masses.end(), random.uniform() * masses.back());
    const Vector truth =
        prior_sds(prior, states[place - masses.begin() - 1]).cwiseProduct(normal_matrix(7, 1, random.seed()));
    const ScaleSampler sampler(prior, x.transpose() * x,
                               x.transpose() * (x * truth + normal_matrix(12, 1, random.seed())));
    // Weights that are off are all 0, so a little noise breaks their ties.
    const auto untied = [&](const Vector& weights) -> Vector {
      return weights + 1e-9 * normal_matrix(7, 1, random.seed());
    };
    const Vector target = untied(truth);
    Eigen::ArrayXi ranks = Eigen::ArrayXi::Zero(7);
    state = first_state(prior);
    for (int round = 1; round <= kRanks * kThinning; ++round) {
      one_round(sampler, state, random);
      if (round == kThinning || round % kThinning != 0) continue;
      const Conditional given = sampler.condition(state);
      Vector drawn = Vector::Zero(7);
      drawn(given.weights) =
          given.scales.cwiseProduct(given.mean + Matrix(given.covariance.llt().matrixL()) *
                                                     normal_matrix(given.mean.size(), 1, random.seed()));
      ranks += (untied(drawn).array() < target.array()).cast<int>();
    }
    for (Index j = 0; j < 7; ++j) ++counts(ranks[j], j);
  }
  const double even = static_cast<double>(kCohorts) / kRanks;
  CHECK((counts.array() - even).square().colwise().sum().maxCoeff() / even < kChiSquareLimit);
}

}  // namespace causalgp::test
