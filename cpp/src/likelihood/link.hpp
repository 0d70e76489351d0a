// Maps between a latent value and a mean.
#pragma once

#include <algorithm>
#include <cmath>

namespace causalgp {

struct Link {
  double (*mean)(double latent);
  double (*slope)(double latent);
  double (*latent)(double mean);

  // The latent value whose mean is the average over a normal spread about `latent`.
  double (*blurred)(double latent, double variance);
};

inline double expit(double log_odds) { return 1 / (1 + std::exp(std::min(-log_odds, 700.0))); }
inline double logit(double share) { return std::log(share / (1 - share)); }

inline constexpr Link kIdentityLink{[](double f) { return f; }, [](double /*f*/) { return 1.0; },
                                    [](double mean) { return mean; },
                                    [](double f, double /*variance*/) { return f; }};

// The blur comes from the normal distribution function that is closest to the logistic one.
inline constexpr Link kLogitLink{
    expit, [](double f) { return expit(f) * expit(-f); }, logit,
    [](double f, double variance) { return f / std::sqrt(1 + (0.346 * variance)); }};

inline constexpr Link kLogLink{[](double f) { return std::exp(f); }, [](double f) { return std::exp(f); },
                               [](double mean) { return std::log(mean); },
                               [](double f, double variance) { return f + (variance / 2); }};

}  // namespace causalgp
