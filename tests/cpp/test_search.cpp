// The search for terms.
#include "expect.hpp"
#include "fixtures.hpp"
#include "search/term_search.hpp"

namespace causalgp::test {

TEST_CASE("the search finds a threshold and an interaction, and little in noise") {
  const auto gaussian = likelihood_named("gaussian").make(Eigen::Vector3d(1, 0, 0));
  Data data = Data::plain(normal_matrix(400, 4, 1), 0.3 * normal_matrix(400, 1, 2), {200, 400});
  CHECK(search_terms(data, *gaussian, {4}).regression.values(data).cwiseAbs().mean() < 0.05);

  Regression truth = levels_only(data);
  truth.regressors = {{{{0}, {3}}, kShared, 0.7}, {{{1, Factor::Shape::kAbove, 0.37}}, own_direction(1), 1}};
  data.y += truth.values(data);
  const Regression found = search_terms(data, *gaussian, {4}).regression;
  CHECK(found.regressors.size() <= 6);
  data.x = normal_matrix(400, 4, 3);
  const Matrix error = found.with_baseline(data, found.values(data)) - truth.values(data);
  CHECK(error.cwiseAbs().mean() < 0.07);
}

}  // namespace causalgp::test
