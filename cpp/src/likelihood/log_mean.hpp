// What counts and amounts share: a log link to the mean, and the quasi-likelihood of a variance that is
// proportional to mean + spread × mean². It assumes nothing else of the distribution, so the target stays the
// mean.
#pragma once

#include "likelihood/likelihood.hpp"

namespace causalgp {

class LogMean : public Likelihood {
 public:
  enum Setting { kOutcomeUnit, kExposureUnit, kHighestLatent, kSpread, kSettings };

  LogMean(const LikelihoodKind& kind, Vector settings)
      : Likelihood(kind, kLogLink, std::move(settings), kSettings) {}

  Site site(double y, double exposure, double latent) const override {
    constexpr double kFarthest = 300;
    const double spread = settings()[kSpread];
    const double mean = exposure * std::exp(std::clamp(latent, -kFarthest, kFarthest));
    const double excess = 1 + (spread * mean);
    return {(y * latent) - ((y + (1 / spread)) * std::log(excess)), (y - mean) / excess, mean / excess};
  }
  double offset(Index /*arm*/) const override { return 0; }
  bool is_dispersed() const override { return true; }

  // The units are the means, so the rate of all the rows is 1.
  static Vector learn_with(const Responses& responses, double spread) {
    const Vector exposure =
        responses.exposure.size() > 0 ? responses.exposure : Vector::Ones(responses.y.size());
    const Pair units(responses.mean_of(responses.y), responses.mean_of(exposure));
    if (units[0] == 0) throw InputError("the outcome is 0 in every row that has any weight");
    const double highest = responses.y.cwiseQuotient(exposure).maxCoeff() * units[1] / units[0];
    return Eigen::Vector4d(units[0], units[1], std::log(2 * highest), spread);
  }

  // A mean this many standard deviations above 0 is so far from it that the link hardly matters.
  static LikelihoodKind::Suit suits_amounts(const Responses& responses) {
    constexpr double kFarFromZero = 3;
    if (responses.event.size() > 0 || responses.y.minCoeff() < 0) return LikelihoodKind::Suit::kRefused;
    const double mean = responses.y.mean();
    const double variance = (responses.y.array() - mean).square().mean();
    return responses.exposure.size() == 0 && mean > kFarFromZero * std::sqrt(variance)
               ? LikelihoodKind::Suit::kUnlikely
               : LikelihoodKind::Suit::kPossible;
  }

  static bool are_whole(const Vector& y) { return (y.array() == y.array().floor()).all(); }

 protected:
  double outcome_unit() const override { return settings()[kOutcomeUnit]; }
  double exposure_unit() const override { return settings()[kExposureUnit]; }
  double highest_latent() const override { return settings()[kHighestLatent]; }

  // log Γ(z) for z > 0, to 1e-9, by Stirling's series. std::lgamma writes to a global.
  static double log_gamma(double z) {
    constexpr double kLogRootTwoPi = 0.9189385332046728;
    double skipped = 1;
    while (z < 8) skipped *= z++;
    const double inverse_square = 1 / (z * z);
    return ((z - 0.5) * std::log(z)) - z + kLogRootTwoPi - std::log(skipped) +
           ((1.0 / 12 - inverse_square * (1.0 / 360 - inverse_square / 1260)) / z);
  }
};

}  // namespace causalgp
