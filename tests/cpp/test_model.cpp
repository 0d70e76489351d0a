#include <thread>

#include "causalgp/causalgp.hpp"
#include "check.hpp"
#include "fixtures.hpp"
#include "search/term_search.hpp"

namespace causalgp::test {
namespace {

Options with_inference(Inference inference) {
  Options options;
  options.inference = inference;
  return options;
}

}  // namespace

TEST(the_search_finds_a_threshold_and_an_interaction_and_little_in_noise) {
  Observations data{normal_matrix(500, 5, 1), 0.3 * normal_matrix(500, 1, 2), Vector::Ones(500), 250};
  CHECK(fitted_values(search_terms(data, {5, 5}).regression, data.x, 250).cwiseAbs().mean() < 0.05);
  const Regression truth{{{{0}, {3}}, Arms::kBoth, 0.7},
                         {{{1, Factor::Shape::kAbove, 0.37}}, Arms::kTreated, 1}};
  data.y += fitted_values(truth, data.x, 250);
  const Regression found = search_terms(data, {5, 5}).regression;
  CHECK(found.size() <= 5);
  const Matrix fresh = normal_matrix(1000, 5, 3);
  CHECK((fitted_values(found, fresh, 500) - fitted_values(truth, fresh, 500)).cwiseAbs().mean() < 0.05);
}

TEST(both_inferences_recover_effects_and_survive_saving) {
  const Cohort cohort = simulated_cohort(160);
  for (const Inference inference : {Inference::kExact, Inference::kApproximate}) {
    const Model model = Model::fit(cohort.x, cohort.treatment, cohort.y, with_inference(inference));
    const Effects effects = model.effects(cohort.x);
    CHECK((effects.effect - cohort.effect).cwiseAbs().mean() < 0.2);
    CHECK((effects.lower.array() < cohort.effect.array() && cohort.effect.array() < effects.upper.array())
              .count() > 130);
    CHECK(std::abs(model.average_effect(cohort.x).mean[0] - effects.effect.mean()) < 1e-10);
    std::string bytes = model.to_bytes();
    CHECK_CLOSE(Model::from_bytes(bytes).effects(cohort.x).upper, effects.upper, 1e-12);
    ++bytes[bytes.size() / 2];
    CHECK_REFUSES(Model::from_bytes(bytes), "damaged");
  }
}

TEST(binary_outcomes_stay_in_range) {
  const Cohort cohort = simulated_cohort(120);
  const Vector y = (cohort.y.array() > 3).cast<double>();
  for (const Inference inference : {Inference::kExact, Inference::kApproximate}) {
    const Model model = Model::fit(cohort.x, cohort.treatment, y, with_inference(inference));
    const Effects effects = model.effects(10 * cohort.x, 1e-6);
    CHECK(model.is_binary() && effects.outcomes.minCoeff() >= 0 && effects.outcomes.maxCoeff() <= 1);
    CHECK(effects.lower.minCoeff() >= -1 && effects.upper.maxCoeff() <= 1);
    CHECK(model.effect_draws(cohort.x.topRows(9), 50).cwiseAbs().maxCoeff() <= 1);
  }
}

TEST(threads_can_share_a_model) {
  const Cohort cohort = simulated_cohort(60);
  const Model model = Model::fit(cohort.x, cohort.treatment, cohort.y);
  std::vector<Vector> answers(3);
  std::vector<std::thread> threads;
  threads.reserve(3);
  for (Vector& answer : answers) threads.emplace_back([&] { answer = model.effects(cohort.x).upper; });
  for (std::thread& thread : threads) thread.join();
  for (const Vector& answer : answers) CHECK(answer == model.effects(cohort.x).upper);
}

TEST(bad_rows_are_refused_by_cause) {
  const Cohort cohort = simulated_cohort(20);
  const auto fit = [](const Matrix& a, const Vector& b, const Vector& c) { Model::fit(a, b, c); };
  const Matrix& rows = cohort.x;
  const Vector& arms = cohort.treatment;
  const Vector& outcome = cohort.y;
  CHECK_REFUSES(fit(rows, arms, outcome.head(19)), "the outcome 19");
  CHECK_REFUSES(fit(rows / 0.0, arms, outcome), "60 missing or infinite");
  CHECK_REFUSES(fit(rows, 2 * arms, outcome), "0 or 1");
  CHECK_REFUSES(fit(rows, 0 * arms, outcome), "at least 2 rows");
  CHECK_REFUSES(fit(rows, arms, 0 * outcome), "constant");
  CHECK_REFUSES(fit(Matrix(0, 3), {}, {}), "at least 2 rows");
  CHECK_REFUSES(Model::fit(rows, arms, outcome).effects(rows.leftCols(2)), "fitted on 3");
}

}  // namespace causalgp::test
