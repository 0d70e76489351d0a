// Normal noise about the latent value. The settings are the outcome's unit and each arm's mean in that unit.
#include "likelihood/likelihood.hpp"

namespace causalgp {

const LikelihoodKind& gaussian_kind();

namespace {

class Gaussian final : public Likelihood {
 public:
  explicit Gaussian(Vector settings) : Likelihood(gaussian_kind(), kIdentityLink, std::move(settings), 3) {}

  static LikelihoodKind::Suit suits(const Responses& responses) {
    return responses.event.size() + responses.exposure.size() > 0 ? LikelihoodKind::Suit::kRefused
                                                                  : LikelihoodKind::Suit::kPossible;
  }

  static Vector learn(const Responses& responses) {
    Vector means(responses.arms);
    Vector within = responses.y;
    for (Index arm = 0; arm < responses.arms; ++arm) {
      const Vector own = (responses.arm.array() == static_cast<double>(arm)).cast<double>();
      means[arm] = responses.y.dot(own / own.sum());
      within -= means[arm] * own;
    }
    double unit = within.stableNorm() / std::sqrt(static_cast<double>(within.size()));
    // If the arm all but decides the outcome, centring each arm would leave nothing to fit.
    if (const double gap = means.maxCoeff() - means.minCoeff(); unit < 1e-6 * gap) {
      unit = gap;
      means.setConstant(means.mean());
    }
    Vector settings(1 + responses.arms);
    settings << unit, means / unit;
    return settings;
  }

  Site site(double y, double /*exposure*/, double latent) const override {
    return {-(y - latent) * (y - latent) / 2, y - latent, 1};
  }
  double offset(Index arm) const override { return settings()[std::min(1 + arm, settings().size() - 1)]; }
  bool is_dispersed() const override { return true; }
  bool is_gaussian() const override { return true; }

  double log_predictive(const Data& data, const Vector& latent) const override {
    constexpr double kTwoPiE = 17.079468445347132;
    const double variance = ((data.y - latent).squaredNorm() / static_cast<double>(data.rows())) + 1e-12;
    return -static_cast<double>(data.rows()) * ((std::log(kTwoPiE * variance) / 2) + std::log(outcome_unit()));
  }

 private:
  double outcome_unit() const override { return settings()[0]; }
};

}  // namespace

const LikelihoodKind& gaussian_kind() {
  static constexpr LikelihoodKind kKind{"gaussian",      "continuous",    "no event and no exposure",
                                        Gaussian::suits, Gaussian::learn, make_as<Gaussian>};
  return kKind;
}

}  // namespace causalgp
