// The yes/no outcome of version-1 files. Their beliefs came from expectation propagation, so an expected risk
// is the average over the belief. The one setting is the latent offset. New fits use the logistic likelihood.
#include "likelihood/likelihood.hpp"
#include "normal.hpp"

namespace causalgp {

const LikelihoodKind& probit_kind();

namespace {

constexpr Link kProbitLink{normal_cdf, normal_pdf, normal_quantile,
                           [](double f, double variance) { return f / std::sqrt(1 + variance); }};

class AveragedRisk final : public Functional {
 public:
  AveragedRisk() : Functional(kProbitLink, 1) {}
  bool averages_belief() const override { return true; }
};

class Probit final : public Likelihood {
 public:
  explicit Probit(Vector settings) : Likelihood(probit_kind(), kProbitLink, std::move(settings), 1) {}

  Site site(double y, double /*exposure*/, double latent) const override {
    constexpr double kFarthest = 30;  // Beyond it the tail underflows.
    const double f = std::clamp(latent, -kFarthest, kFarthest);
    const double sign = (2 * y) - 1;
    const double density = normal_pdf(f);
    return {std::log(normal_cdf(sign * f)), sign * density / normal_cdf(sign * f),
            density / normal_cdf(f) * density / normal_cdf(-f)};
  }
  double offset(Index /*arm*/) const override { return settings()[0]; }

  std::unique_ptr<Functional> functional(const Model::Question& question) const override {
    Likelihood::functional(question);  // Refuses a horizon.
    return std::make_unique<AveragedRisk>();
  }
};

}  // namespace

const LikelihoodKind& probit_kind() {
  static constexpr LikelihoodKind kKind{"probit",
                                        "binary",
                                        "only the values 0 and 1",
                                        [](const Responses& responses) {
                                          return std::min(likelihood_named("logistic").suits(responses),
                                                          LikelihoodKind::Suit::kUnlikely);
                                        },
                                        nullptr,
                                        make_as<Probit>};
  return kKind;
}

}  // namespace causalgp
