// Normal noise about the latent value. The settings are the outcome's unit and each arm's mean in that unit.
#include "likelihood/likelihood.hpp"

namespace causalgp {

const LikelihoodKind& gaussian_kind();

namespace {

class NormalNoise final : public Likelihood {
 public:
  explicit NormalNoise(Vector settings)
      : Likelihood(gaussian_kind(), kIdentityLink, std::move(settings), 3) {}

  static LikelihoodKind::Suit suits(const Responses& responses) {
    return responses.event.size() + responses.exposure.size() > 0 ? LikelihoodKind::Suit::kRefused
                                                                  : LikelihoodKind::Suit::kPossible;
  }

  static Vector learn(const Responses& responses) {
    Vector means(responses.arms);
    Vector within = responses.y;
    for (Index arm = 0; arm < responses.arms; ++arm) {
      const Vector own = (responses.arm.array() == static_cast<double>(arm)).cast<double>();
      means[arm] = responses.y.dot(own.cwiseProduct(responses.weight) / own.dot(responses.weight));
      within -= means[arm] * own;
    }
    double unit =
        within.cwiseProduct(responses.weight.cwiseSqrt()).stableNorm() / std::sqrt(responses.weight.sum());
    // If the arm all but decides the outcome, centring each arm would leave nothing to fit.
    if (const double gap = means.maxCoeff() - means.minCoeff(); unit < 1e-6 * gap) {
      unit = gap;
      means.setConstant(means.mean());
    }
    if (unit == 0) throw InputError("the outcome is constant in the rows that have any weight");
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

  // Normal or, if that suits better, Laplace noise: a draft's misfit in a few rows should not decide the
  // kind.
  double log_predictive(const Data& data, const Vector& means) const override {
    constexpr double kRootTwoPiE = 4.132731354122493;
    constexpr double kTwoE = 5.43656365691809;
    const Vector residual = outcome_unit() * data.y - means;
    const double rows = data.weight.sum();
    const double width =
        std::min(kRootTwoPiE * data.weight.cwiseSqrt().cwiseProduct(residual).stableNorm() / std::sqrt(rows),
                 kTwoE * data.weight.dot(residual.cwiseAbs()) / rows);
    return -rows * std::log(width + (1e-6 * outcome_unit()));
  }

 private:
  double outcome_unit() const override { return settings()[0]; }
};

}  // namespace

const LikelihoodKind& gaussian_kind() {
  static constexpr LikelihoodKind kKind{"gaussian",         "continuous",       "no event and no exposure",
                                        NormalNoise::suits, NormalNoise::learn, make_as<NormalNoise>};
  return kKind;
}

}  // namespace causalgp
