// Element-wise loops, compiled for several instruction sets and chosen at run time. No Eigen here: compiling
// it once per target would break the one-definition rule.
#pragma once

#include <cstddef>

namespace causalgp {

// A radial kernel's value as a function of the scaled distance r.
enum class Profile {
  kRbf,       // exp(−r²/2)
  kMatern32,  // (1 + s) exp(−s), s = √3 r
  kMatern52,  // (1 + s + s²/3) exp(−s), s = √5 r
};

// On entry `value` (rows x columns, packed) holds inner products, and r²/2 = a[i] + b[j] − value(i, j).
// Writes the profile to `value`, and −∂k/∂(r²/2) to `slope`; for the RBF the two are equal and `slope` is
// unused.
void apply_profile(Profile profile, const double* a, std::ptrdiff_t rows, const double* b,
                   std::ptrdiff_t columns, double* value, double* slope);

}  // namespace causalgp
