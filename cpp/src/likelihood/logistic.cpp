// A yes/no outcome, whose latent value is the log odds. With this link the fitted events of an arm add up to
// its observed ones, however rare they are. The one setting is the log odds of all the rows.
#include "likelihood/likelihood.hpp"

namespace causalgp {

const LikelihoodKind& logistic_kind();

namespace {

class Logistic final : public Likelihood {
 public:
  explicit Logistic(Vector settings) : Likelihood(logistic_kind(), kLogitLink, std::move(settings), 1) {}

  static LikelihoodKind::Suit suits(const Responses& responses) {
    const bool binary = responses.event.size() + responses.exposure.size() == 0 &&
                        (responses.y.array() == 0 || responses.y.array() == 1).all();
    return binary ? LikelihoodKind::Suit::kCertain : LikelihoodKind::Suit::kRefused;
  }

  static Vector learn(const Responses& responses) {
    return Vector::Constant(1,
                            logit((responses.weight.dot(responses.y) + 0.5) / (responses.weight.sum() + 1)));
  }

  Site site(double y, double /*exposure*/, double latent) const override {
    const double smaller_odds = std::exp(-std::min(std::abs(latent), 700.0));
    const double larger_share = 1 / (1 + smaller_odds);
    const double risk = latent > 0 ? larger_share : smaller_odds * larger_share;
    return {(y * latent) - std::max(latent, 0.0) + std::log(larger_share), y - risk,
            smaller_odds * larger_share * larger_share};
  }
  double offset(Index /*arm*/) const override { return settings()[0]; }
};

}  // namespace

const LikelihoodKind& logistic_kind() {
  static constexpr LikelihoodKind kKind{
      "logistic",      "binary",        "only the values 0 and 1, with no event and no exposure",
      Logistic::suits, Logistic::learn, make_as<Logistic>};
  return kKind;
}

}  // namespace causalgp
