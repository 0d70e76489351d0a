// Skewed amounts, such as costs, with or without zeros.
#include <utility>

#include "likelihood/log_mean.hpp"

namespace causalgp {

const LikelihoodKind& nonnegative_kind();

namespace {

class Nonnegative final : public LogMean {
 public:
  explicit Nonnegative(Vector settings) : LogMean(nonnegative_kind(), std::move(settings)) {}

  static LikelihoodKind::Suit suits(const Responses& responses) {
    const LikelihoodKind::Suit suit = suits_amounts(responses);
    const bool counted = suit != LikelihoodKind::Suit::kRefused &&
                         likelihood_named("count").suits(responses) >= LikelihoodKind::Suit::kPossible;
    return counted ? LikelihoodKind::Suit::kUnlikely : suit;
  }

  static Vector learn(const Responses& responses) {
    // The SD follows the mean down to a tenth of the average, below which rows would gain too much say.
    constexpr double kSpreadOfAmounts = 10;
    return learn_with(responses, kSpreadOfAmounts);
  }

  // A gamma distribution, and a lump at zero.
  double log_predictive(const Data& data, const Vector& means) const override {
    constexpr double kLumpWidth = 0.05;  // As a share of the mean; it makes a probability into a density.
    const auto positive = data.y.col(0).array() > 0;
    const double rows = data.weight.sum();
    const double count = positive.select(data.weight.array(), 0).sum();
    const double share = (count + 0.5) / (rows + 1);
    const Vector y = positive.select(data.y.col(0).array() * outcome_unit(), 1);
    const Vector ratio = positive.select(share * y.array() / means.array(), 1);
    const double gap =
        ((data.weight.array() * (ratio.array() - 1 - ratio.array().log())).sum() / (count + 0.5)) + 1e-9;
    // Minka's closed form for the likeliest shape.
    const double shape = (3 - gap + std::sqrt(((gap - 3) * (gap - 3)) + (24 * gap))) / (12 * gap);
    return (count * ((shape * (std::log(shape) - 1 - gap)) - log_gamma(shape) + std::log(share))) -
           (data.weight.array() * y.array().log()).sum() +
           ((rows - count) * std::log((1 - share) / (kLumpWidth * outcome_unit())));
  }
};

}  // namespace

const LikelihoodKind& nonnegative_kind() {
  static constexpr LikelihoodKind kKind{
      "nonnegative",      "nonnegative",      "values from 0, with no event",
      Nonnegative::suits, Nonnegative::learn, make_as<Nonnegative>};
  return kKind;
}

}  // namespace causalgp
