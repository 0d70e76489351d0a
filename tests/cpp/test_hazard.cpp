// The censored outcome's clock, cells and functionals, against Kaplan–Meier and direct integration.
#include <algorithm>

#include "expect.hpp"
#include "fixtures.hpp"
#include "likelihood/clock.hpp"
#include "likelihood/likelihood.hpp"

namespace causalgp::test {
namespace {

// Times are rounded down to multiples of `grain`, which makes ties and zeros.
Responses censored_times(Index rows, double grain) {
  const auto recorded = [&](const Matrix& logs) -> Vector {
    return grain * (logs.array().exp() / grain).floor();
  };
  const Vector time = recorded(normal_matrix(rows, 1, 1));
  const Vector lost = recorded(normal_matrix(rows, 1, 2).array() + 0.7);
  return {time.cwiseMin(lost),
          (time.array() <= lost.array()).cast<double>(),
          {},
          0.5 + normal_matrix(rows, 1, 3).array().abs(),
          (normal_matrix(rows, 1, 4).array() > 0).cast<double>(),
          2};
}

double kaplan_meier_at(const Responses& rows, double time) {
  double alive = 1;
  for (Index i = 0; i < rows.y.size(); ++i) {
    if (rows.event[i] == 0 || rows.y[i] > time) continue;
    const Vector failing = rows.weight.cwiseProduct(rows.event)
                               .cwiseProduct((rows.y.array() == rows.y[i]).cast<double>().matrix());
    const double at_risk = rows.weight.dot((rows.y.array() >= rows.y[i]).cast<double>().matrix());
    alive *= std::pow(1 - (failing.sum() / at_risk), rows.weight[i] / failing.sum());
  }
  return alive;
}

double survival_from(const Vector& log_hazards, const Vector& lengths, double reading) {
  double hazard = 0;
  for (Index p = 0; p < lengths.size(); ++p) {
    hazard += std::exp(log_hazards[p]) * std::clamp(reading, 0.0, lengths[p]);
    reading -= lengths[p];
  }
  return std::exp(-hazard);
}

std::shared_ptr<const Likelihood> hazard_of(const Responses& rows) {
  const LikelihoodKind& kind = likelihood_named("hazard");
  return kind.make(kind.learn(rows));
}

}  // namespace

TEST_CASE("at a hazard of 1 on its clock, the cohort has its weighted Kaplan-Meier curve") {
  const Responses rows = censored_times(150, GENERATE(1e-6, 0.5));
  const auto likelihood = hazard_of(rows);
  for (const double time : {0.0, 0.3, 0.5, 1.0, 2.2}) {
    const auto functional = likelihood->functional({{}, time, Measure::kSurvival});
    const double index = functional->read(Matrix::Zero(1, likelihood->periods()), false).index[0];
    CHECK(functional->value(index) == Approx(kaplan_meier_at(rows, time)).margin(1e-9));
  }
}

TEST_CASE("at that hazard each period expects the events that it holds, with ties too") {
  const Responses rows = censored_times(150, GENERATE(1e-6, 0.5));
  Data data = Data::plain({}, rows.y, {150});
  hazard_of(rows)->fill_cells(rows, data);
  REQUIRE(data.periods() > 1);
  CHECK_CLOSE(data.y.rowwise().sum(), rows.event, 0);
  CHECK_CLOSE(data.exposure.transpose() * rows.weight, data.y.transpose() * rows.weight, 0.02);
}

TEST_CASE("survival and the restricted mean are those of direct integration, and so are their gradients") {
  constexpr int kSteps = 2000;
  const Responses rows = censored_times(400, GENERATE(1e-6, 0.5));
  const Measure measure = GENERATE(Measure::kSurvival, Measure::kRestrictedMean);
  const double horizon = GENERATE(0.5, 2.0);
  const auto likelihood = hazard_of(rows);
  const Clock clock = Clock::learn(rows.y, rows.event, rows.weight);
  const Vector lengths = likelihood->period_lengths();
  const Vector latent = 0.7 * normal_matrix(lengths.size(), 1, 5);
  const auto alive = [&](double time) { return survival_from(latent, lengths, clock.at(time)[1]); };
  double area = 0;
  for (int step = 0; step < kSteps; ++step) area += horizon / kSteps * alive((step + 0.5) * horizon / kSteps);

  const auto functional = likelihood->functional({{}, horizon, measure});
  const Functional::Reading reading = functional->read(latent.transpose(), false);
  CHECK(functional->value(reading.index[0]) ==
        Approx(measure == Measure::kSurvival ? alive(horizon) : area).epsilon(1e-3));
  const auto index = [&](const Vector& at) { return functional->read(at.transpose(), false).index; };
  CHECK_CLOSE(reading.gradient, central_differences(index, latent), 1e-7);
}

}  // namespace causalgp::test
