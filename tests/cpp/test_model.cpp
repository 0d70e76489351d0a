// The public model, as a program in C++ uses it.
#include <string>
#include <thread>

#include "causalgp/causalgp.hpp"
#include "expect.hpp"
#include "fixtures.hpp"

namespace causalgp::test {
namespace {

Options with_inference(Inference inference, const std::string& kernel = "auto") {
  Options options;
  options.inference = inference;
  options.kernel = kernel;
  return options;
}

// Fitted once, since the tests only read it.
struct FittedCohort {
  Cohort cohort = simulated_cohort(160);
  Model model = Model::fit(cohort.x, cohort.treatment, cohort.y);
};

const FittedCohort& fitted_cohort() {
  static const FittedCohort kFitted;
  return kFitted;
}

Roles rows_of(const Roles& roles, Index start, Index size) {
  const auto part = [&](const Vector& role) {
    return role.size() > 0 ? Vector(role.segment(start, size)) : role;
  };
  return {part(roles.event), part(roles.exposure), part(roles.weight), part(roles.cluster)};
}

}  // namespace

TEST_CASE("both inferences recover effects and survive saving") {
  const Cohort& cohort = fitted_cohort().cohort;
  const bool exact = GENERATE(false, true);
  const Model model =
      exact ? Model::fit(cohort.x, cohort.treatment, cohort.y, with_inference(Inference::kExact, "terms+rbf"))
            : fitted_cohort().model;
  const Effects effects = model.effects(cohort.x, 0.002);
  CHECK(model.is_exact() == exact);
  CHECK(model.summary().converged);
  CHECK((effects.effect - cohort.effect).cwiseAbs().mean() < 0.2);
  CHECK((effects.lower.array() < cohort.effect.array() && cohort.effect.array() < effects.upper.array())
            .count() > 130);
  CHECK(model.average_effect(cohort.x).mean[0] == Approx(effects.effect.mean()));
  CHECK_CLOSE(Model::from_bytes(model.to_bytes()).effects(cohort.x, 0.002).upper, effects.upper, 1e-10);
}

TEST_CASE("damaged bytes are refused") {
  const std::string bytes = fitted_cohort().model.to_bytes();
  for (std::size_t place = 0; place < bytes.size(); place += 1 + (bytes.size() / 7)) {
    std::string changed = bytes;
    ++changed[place];
    CHECK_REFUSES(Model::from_bytes(changed), "damaged");
    CHECK_REFUSES(Model::from_bytes(bytes.substr(0, place)), "damaged");
  }
}

TEST_CASE("a subgroup of one row has that row's variance, far from the inducing points too") {
  const Cohort cohort = simulated_cohort(80);
  const Options options = with_inference(GENERATE(Inference::kExact, Inference::kApproximate), "matern32");
  const Model model = Model::fit(cohort.x, cohort.treatment, cohort.y, options);
  for (const double stretch : {1.0, 30.0}) {
    const Matrix row = stretch * cohort.x.topRows(1);
    const Effects effects = model.effects(row);
    const double sd = (effects.upper[0] - effects.effect[0]) / 1.959963984540054;
    CHECK(model.average_effect(row).covariance(0, 0) == Approx(sd * sd).epsilon(1e-5));
  }
}

TEST_CASE("averages are the means of the robust scores, group by group") {
  const auto& [cohort, model] = fitted_cohort();
  const Moments all = model.averages(cohort.x, cohort.treatment, cohort.y, Vector::Ones(160));
  CHECK_CLOSE(all.mean.transpose(),
              model.robust_scores(cohort.x, cohort.treatment, cohort.y).colwise().mean(), 1e-10);
  const Interval effect = compare_means(all, Scale::kDifference, 0.01);
  CHECK(effect.lower < cohort.effect.mean());
  CHECK(effect.upper > cohort.effect.mean());
  CHECK(effect.upper - effect.lower < 0.7);

  Matrix groups(160, 2);
  groups << (cohort.effect.array() < 2).cast<double>(), (cohort.effect.array() > 2).cast<double>();
  const Vector means = model.averages(cohort.x, cohort.treatment, cohort.y, groups).mean;
  CHECK_CLOSE(means.tail(2) - means.head(2), Pair(1, 3), 0.08);
}

TEST_CASE("compare_means gives the textbook intervals of a two-by-two table") {
  // 20 of 100 controls, and 20 of 50 treated.
  const Matrix half = Pair(0.2 * 0.8 / 200, 0.4 * 0.6 / 100).asDiagonal();
  const Moments risks{Pair(0.2, 0.4), half, half};
  const auto expect = [&](Scale scale, double value, double upper) {
    const Interval interval = compare_means(risks, scale);
    CHECK_CLOSE(Pair(interval.value, interval.upper), Pair(value, upper), 1e-6);
  };
  constexpr double kZ = 1.959964;
  expect(Scale::kDifference, 0.2, 0.2 + (kZ * std::sqrt(0.0016 + 0.0048)));
  expect(Scale::kRatio, 2, 2 * std::exp(kZ * std::sqrt((2 / 20.0) - (1 / 100.0) - (1 / 50.0))));
  expect(Scale::kOddsRatio, 8 / 3.0,
         8 / 3.0 * std::exp(kZ * std::sqrt((2 / 20.0) + (1 / 80.0) + (1 / 30.0))));
  CHECK_REFUSES(compare_means({Pair(-1, 1), half, half}, Scale::kRatio), "above 0");
}

TEST_CASE("drivers find the column that changes the effect") {
  const auto& [cohort, model] = fitted_cohort();
  const double variance = (cohort.effect.array() - cohort.effect.mean()).square().mean();
  CHECK_CLOSE(model.drivers(cohort.x) / variance, Eigen::Vector3d(0, 1, 0), 0.2);
  CHECK_CLOSE(model.drivers(cohort.x, {0, 1, 0}) / variance, Pair(0, 1), 0.2);
}

TEST_CASE("binary outcomes stay in range") {
  const Cohort cohort = simulated_cohort(80);
  const Vector y = (cohort.y.array() > 2).cast<double>();
  const Options options = with_inference(GENERATE(Inference::kExact, Inference::kApproximate), "terms+rbf");
  const Model model = Model::fit(cohort.x, cohort.treatment, y, options);
  const Effects effects = model.effects(10 * cohort.x, 1e-6);
  CHECK(model.is_binary());
  CHECK(effects.outcomes.minCoeff() >= 0);
  CHECK(effects.outcomes.maxCoeff() <= 1);
  CHECK(effects.lower.minCoeff() >= -1);
  CHECK(effects.upper.maxCoeff() <= 1);
  CHECK(model.effect_draws(cohort.x.topRows(9), 50).cwiseAbs().maxCoeff() <= 1);
}

TEST_CASE("views of a censored trial of three arms answer for their own pair and horizon") {
  const Matrix x = normal_matrix(150, 2, 1);
  const Vector arm = (Eigen::ArrayXd::LinSpaced(150, 0, 149) / 50).floor();
  const Vector time = (arm + 0.5 * normal_matrix(150, 1, 2)).array().exp();
  Options options;
  options.arms = 3;
  const Model model = Model::fit(x, arm, time.cwiseMin(9.0), options, {(time.array() < 9).cast<double>()});
  const Model alive = model.at(std::exp(1), Measure::kSurvival);
  CHECK(model.outcome() == "survival");
  CHECK_CLOSE(
      alive.averages(x, arm, time.cwiseMin(9.0), Vector::Ones(150), {(time.array() < 9).cast<double>()}).mean,
      Eigen::Vector3d(0.02, 0.5, 0.98), 0.12);
  const Matrix outcomes = alive.potential_outcomes(x);
  CHECK_CLOSE(alive.compare(0, 2).effects(x).effect, outcomes.col(0) - outcomes.col(2), 1e-12);
  CHECK_CLOSE(Model::from_bytes(model.to_bytes())
                  .compare(2, 1)
                  .at(std::exp(1), Measure::kSurvival)
                  .potential_outcomes(x),
              outcomes.rightCols(2), 1e-12);
  CHECK(model.at(5).probability_best(x.topRows(3)).col(2).minCoeff() > 0.9);
  CHECK_REFUSES(model.effects(x), "two arms");
  CHECK_REFUSES(model.compare(1, 3), "two different arms");
  CHECK_REFUSES(model.at(-1), "not negative");
  CHECK_REFUSES(fitted_cohort().model.at(1), "censored");
}

TEST_CASE("passes over partitions give the answers of one fit, however the rows are split") {
  constexpr Index kRows = 400;
  constexpr Index kPilot = 120;
  const Cohort cohort = simulated_cohort(kRows);
  const bool binary = GENERATE(false, true);
  const Vector y =
      binary ? Vector(((cohort.y + 3 * normal_matrix(kRows, 1, 8)).array() > 1).cast<double>()) : cohort.y;
  Roles roles;
  roles.weight = 1 + (cohort.x.col(2).array() > 0).cast<double>();
  Options options = with_inference(Inference::kApproximate, "terms+additive");
  const Effects whole = Model::fit(cohort.x, cohort.treatment, y, options, roles).effects(cohort.x);

  options.total_rows = kRows;
  const Model pilot = Model::fit(cohort.x.topRows(kPilot), cohort.treatment.head(kPilot), y.head(kPilot),
                                 options, rows_of(roles, 0, kPilot));
  const auto in_parts = [&](Index cut) {
    Model model = pilot;
    while (model.needs_pass()) {
      const Model worker = Model::from_bytes(model.to_bytes());
      const auto part = [&](Index start, Index size) {
        return worker.summarize(cohort.x.middleRows(start, size), cohort.treatment.segment(start, size),
                                y.segment(start, size), rows_of(roles, start, size));
      };
      model = model.updated(part(0, cut) + part(cut, kRows - cut));
    }
    CHECK(model.summary().converged);
    return model.effects(cohort.x);
  };
  const Effects parts = in_parts(0);
  CHECK_CLOSE(in_parts(151).upper, parts.upper, 1e-7);
  const double width = (whole.upper - whole.lower).mean();
  CHECK((parts.effect - whole.effect).cwiseAbs().mean() < 0.25 * width);
  CHECK((parts.upper - parts.lower).mean() == Approx(width).epsilon(0.3));
  CHECK_REFUSES(pilot.updated(Vector::Ones(3)), "summarize");
}

TEST_CASE("a shareable model answers for new clusters as before, and no longer knows the fitted ones") {
  const Cohort cohort = simulated_cohort(80);
  Roles roles;
  roles.cluster = (Eigen::ArrayXd::LinSpaced(80, 0, 79) / 10).floor();
  const Vector y = cohort.y + roles.cluster;
  const Model model =
      Model::fit(cohort.x, cohort.treatment, y, with_inference(Inference::kAuto, "terms"), roles);
  const Matrix first_and_last = model.potential_outcomes(Matrix::Zero(2, 3), Pair(0, 7));
  CHECK_CLOSE(first_and_last.col(0), Pair(0, 7), 0.1);
  const Model shared = Model::from_bytes(model.shareable().to_bytes());
  CHECK_CLOSE(shared.effects(cohort.x).upper, model.effects(cohort.x).upper, 1e-12);
  CHECK_REFUSES(shared.effects(cohort.x, 0.05, roles.cluster), "cluster");
  CHECK_REFUSES(model.effects(cohort.x, 0.05, 2 * roles.cluster), "cluster");
}

TEST_CASE("threads can share a model") {
  const FittedCohort& fitted = fitted_cohort();
  const auto ask = [&] { return fitted.model.effects(fitted.cohort.x).upper; };
  std::vector<Vector> answers(3);
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (Vector& answer : answers) threads.emplace_back([&] { answer = ask(); });
  for (std::thread& thread : threads) thread.join();
  for (const Vector& answer : answers) CHECK_CLOSE(answer, ask(), 0);
}

TEST_CASE("bad rows, roles and options are refused by cause") {
  const Cohort cohort = simulated_cohort(20);
  const Matrix& x = cohort.x;
  const Vector& arms = cohort.treatment;
  const Vector& y = cohort.y;
  const Vector ones = Vector::Ones(20);
  CHECK_REFUSES(Model::fit(x, arms, y.head(19)), "the outcome 19");
  CHECK_REFUSES(Model::fit(Matrix(x / 0.0), arms, y), "60 missing or infinite");
  CHECK_REFUSES(Model::fit(x, 2 * arms, y), "0 or 1");
  CHECK_REFUSES(Model::fit(x, 0 * arms, y), "at least 2 rows");
  CHECK_REFUSES(Model::fit(x, arms, 0 * y), "constant");
  CHECK_REFUSES(Model::fit(Matrix(0, 3), Vector(), Vector()), "at least 2 rows");
  CHECK_REFUSES(Model::fit(x, arms, y.cwiseAbs(), {}, {2 * ones}), "competing risks");
  CHECK_REFUSES(Model::fit(x, arms, y.cwiseAbs(), {}, {arms}), "at least one event");
  CHECK_REFUSES(Model::fit(x, arms, y, {}, {ones}), "negative");
  CHECK_REFUSES(Model::fit(x, arms, y.cwiseAbs(), {}, {{}, 0 * ones}), "positive");
  CHECK_REFUSES(Model::fit(x, arms, y, {}, {{}, {}, -ones}), "not negative");
  CHECK_REFUSES(Model::fit(x, arms, y, {}, {{}, {}, {}, arms}), "at least 2 clusters");
  CHECK_REFUSES(fitted_cohort().model.effects(x.leftCols(2)), "fitted on 3");
  CHECK_REFUSES(fitted_cohort().model.averages(x, arms, y, 0 * ones), "no row");

  Options exact = with_inference(Inference::kExact, "rbf");
  const Model model = Model::fit(x, arms, y, exact);
  CHECK_REFUSES(model.shareable(), "made of its rows");
  CHECK_REFUSES(model.summarize(x, arms, y), "approximate");
  exact.total_rows = 1000;
  CHECK_REFUSES(Model::fit(x, arms, y, exact), "total_rows");
}

}  // namespace causalgp::test
