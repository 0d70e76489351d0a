#include <algorithm>
#include <random>

#include "causalgp/matching.hpp"
#include "expect.hpp"

namespace causalgp::test {
namespace {

struct MatchingSide {
  std::int64_t dimension;
  std::vector<double> coordinates;
  std::vector<double> score;
  std::vector<std::int64_t> stratum;

  // Values lie on a grid of `steps` points, so a small one gives many ties.
  MatchingSide(std::int64_t count, std::int64_t columns, int steps, std::mt19937& random)
      : dimension(columns), coordinates(count * columns), score(count), stratum(count) {
    const auto draw = [&] { return static_cast<double>(random() % steps) / steps; };
    std::generate(coordinates.begin(), coordinates.end(), draw);
    std::generate(score.begin(), score.end(), draw);
    for (std::int64_t& label : stratum) label = static_cast<std::int64_t>(random() % 3);
  }

  std::int64_t count() const { return static_cast<std::int64_t>(score.size()); }
  matching::Rows rows() const {
    return {count(), dimension, coordinates.data(), score.data(), stratum.data()};
  }

  // From row i to each of the others; infinite where a link is not allowed.
  std::vector<double> distances(std::int64_t i, const MatchingSide& others, double caliper) const {
    std::vector<double> result(others.count(), HUGE_VAL);
    for (std::int64_t j = 0; j < others.count(); ++j) {
      const double gap = std::abs(score[i] - others.score[j]);
      if (stratum[i] != others.stratum[j] || gap > caliper) continue;
      result[j] = dimension == 0 ? gap : 0;
      for (std::int64_t k = 0; k < dimension; ++k) {
        result[j] =
            std::hypot(result[j], coordinates[(i * dimension) + k] - others.coordinates[(j * dimension) + k]);
      }
    }
    return result;
  }
};

std::vector<std::int64_t> partners(const matching::Links& links, std::int64_t row) {
  std::vector<std::int64_t> found;
  for (std::size_t k = 0; k < links.focal.size(); ++k) {
    if (links.focal[k] == row) found.push_back(links.candidate[k]);
  }
  return found;
}

void check_greedy(const MatchingSide& focal, const MatchingSide& pool, const matching::Options& options) {
  const matching::Links links = matching::match_greedily(focal.rows(), pool.rows(), options);
  std::vector<std::int64_t> taken;
  for (std::size_t round = 0; round < static_cast<std::size_t>(options.ratio); ++round) {
    for (std::int64_t i = 0; i < focal.count(); ++i) {
      std::vector<double> distances = focal.distances(i, pool, options.caliper);
      for (const std::int64_t j : taken) distances[j] = HUGE_VAL;
      const double nearest = *std::min_element(distances.begin(), distances.end());
      const std::vector<std::int64_t> own = partners(links, i);
      REQUIRE((round < own.size()) == std::isfinite(nearest));
      if (round >= own.size()) continue;
      REQUIRE(distances[own[round]] <= nearest + 1e-12);
      taken.push_back(own[round]);
    }
  }
  CHECK(taken.size() == links.focal.size());
}

void check_nearest(const MatchingSide& focal, const MatchingSide& pool, const matching::Options& options) {
  const std::vector<std::int64_t> once(pool.count(), 1);
  const matching::Links links = matching::match_nearest(focal.rows(), pool.rows(), once.data(), options);
  for (std::int64_t i = 0; i < focal.count(); ++i) {
    const std::vector<double> distances = focal.distances(i, pool, options.caliper);
    std::vector<double> sorted = distances;
    std::sort(sorted.begin(), sorted.end());
    const double reach = sorted[std::min(options.ratio, pool.count()) - 1] + 1e-12;
    std::vector<std::int64_t> expected;
    for (std::int64_t j = 0; j < pool.count(); ++j) {
      if (std::isfinite(distances[j]) && distances[j] <= reach) expected.push_back(j);
    }
    std::vector<std::int64_t> found = partners(links, i);
    std::sort(found.begin(), found.end());
    REQUIRE(found == expected);
  }
}

}  // namespace

TEST_CASE("matching equals a scan of every candidate") {
  const int dimension = GENERATE(0, 1, 3);
  const int steps = GENERATE(4, 1024);
  const int candidates = GENERATE(1, 20, 300);
  const matching::Options options{GENERATE(1, 3), GENERATE(0.26, HUGE_VAL), {}};
  CAPTURE(dimension, steps, candidates, options.ratio, options.caliper);
  std::mt19937 random(dimension + steps + candidates);
  const MatchingSide focal(40, dimension, steps, random);
  const MatchingSide pool(candidates, dimension, steps, random);
  check_greedy(focal, pool, options);
  check_nearest(focal, pool, options);
}

TEST_CASE("matching refuses sides that do not fit together") {
  std::mt19937 random(1);
  const MatchingSide flat(5, 1, 8, random);
  CHECK_THROWS_AS(matching::match_greedily(flat.rows(), MatchingSide(5, 2, 8, random).rows(), {}),
                  std::invalid_argument);
}

TEST_CASE("the distance between distributions is taken after each run of ties") {
  const std::array values{2.0, 1.0, 2.0, 3.0};
  const std::array masses{0.5, 0.9, 0.5, 0.1, -0.75, -0.25, -0.25, -0.75};
  const auto [plain, weighted] = matching::ks_distances(values.data(), masses.data(), 4);
  CHECK(plain == Approx(0.5));
  CHECK(weighted == Approx(0.75));
}

}  // namespace causalgp::test
