// Counts, perhaps over an exposure. The negative binomial distribution gives their spread.
#include <utility>

#include "likelihood/log_mean.hpp"

namespace causalgp {

const LikelihoodKind& count_kind();

namespace {

class Count final : public LogMean {
 public:
  explicit Count(Vector settings) : LogMean(count_kind(), std::move(settings)) {}

  static LikelihoodKind::Suit suits(const Responses& responses) {
    constexpr double kLargestMean = 100;  // Whole numbers beyond it are rounded amounts, such as dollars.
    if (!are_whole(responses.y)) return LikelihoodKind::Suit::kRefused;
    const LikelihoodKind::Suit suit = suits_amounts(responses);
    if (suit != LikelihoodKind::Suit::kPossible) return suit;
    if (responses.exposure.size() > 0) return LikelihoodKind::Suit::kCertain;
    return responses.y.mean() > kLargestMean ? LikelihoodKind::Suit::kUnlikely : suit;
  }

  static Vector learn(const Responses& responses) {
    constexpr double kUsualOverdispersion = 0.25;
    return learn_with(responses, kUsualOverdispersion * responses.mean_of(responses.y));
  }

  Vector refined(const Data& data, const Vector& means) const override {
    Vector result = settings();
    result[kSpread] = best_overdispersion(data, means).first * outcome_unit();
    return result;
  }

  double log_predictive(const Data& data, const Vector& means) const override {
    return best_overdispersion(data, means).second;
  }

 private:
  // Of k = 2⁻⁹ ... 2⁴ in a variance of mean + k mean², the likeliest, and its log density.
  std::pair<double, double> best_overdispersion(const Data& data, const Vector& means) const {
    std::pair best{1.0, -HUGE_VAL};
    for (int power = -9; power <= 4; ++power) {
      const double k = std::ldexp(1, power);
      double total = -data.weight.sum() * log_gamma(1 / k);
      for (Index i = 0; i < data.rows(); ++i) {
        const double y = data.y(i, 0) * outcome_unit();
        total += data.weight[i] * (log_gamma(y + (1 / k)) - log_gamma(y + 1) + (y * std::log(k * means[i])) -
                                   ((y + (1 / k)) * std::log1p(k * means[i])));
      }
      if (total > best.second) best = {k, total};
    }
    return best;
  }
};

}  // namespace

const LikelihoodKind& count_kind() {
  static constexpr LikelihoodKind kKind{"count",      "count",      "whole numbers from 0, with no event",
                                        Count::suits, Count::learn, make_as<Count>};
  return kKind;
}

}  // namespace causalgp
