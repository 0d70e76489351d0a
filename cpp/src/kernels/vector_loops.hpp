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

// height + slope (x − knot), held between two bounds.
struct ClampedLine {
  double knot;
  double height;
  double slope;
  double lowest;
  double highest;
};

void multiply_by_clamped_line(const ClampedLine& line, const double* x, std::ptrdiff_t rows, double* values);

// lower(matrix) += factor vector vectorᵀ, for a packed matrix. The BLAS is slow at so small a job.
void add_lower_outer(double factor, const double* vector, std::ptrdiff_t size, double* matrix);

}  // namespace causalgp
