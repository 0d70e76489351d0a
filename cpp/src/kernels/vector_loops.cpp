#include "kernels/vector_loops.hpp"

#include <cmath>
#include <cstdint>
#include <cstring>

namespace causalgp {
namespace {

// exp(−x) for x ≥ 0, to 2 ulp and without branches. It is 0 beyond x = 80, since subnormals would slow every
// later product.
[[gnu::always_inline]] inline double exp_of_minus(double x) {
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
  const double shifted = (x * -0x1.71547652b82fep0) + kRounder;
  const double power = shifted - kRounder;
  const double r = (-x - (power * 0x1.62e42fee00000p-1)) - (power * 0x1.a39ef35793c76p-33);
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1.0 / 2 + r * (1.0 / 6)) + (r2 * (1.0 / 24 + r * (1.0 / 120)));
  const double middle = (1.0 / 720 + r * (1.0 / 5040)) + (r2 * (1.0 / 40320 + r * (1.0 / 362880)));
  const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + (r2 * (1.0 / 479001600));
  const double series = 1 + (r + (r2 * (low + (r4 * (middle + (r4 * high))))));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &shifted, sizeof bits);
  bits = (bits + 1023) << 52U;
  double scale = 0;
  std::memcpy(&scale, &bits, sizeof scale);
  return x > 80 ? 0 : series * scale;
}

template <Profile kProfile>
[[gnu::always_inline]] inline void profile_column(const double* __restrict a, std::ptrdiff_t rows, double b,
                                                  double* __restrict value, double* __restrict slope) {
  for (std::ptrdiff_t i = 0; i < rows; ++i) {
    const double rounded = a[i] + b - value[i];
    const double half_square = rounded > 0 ? rounded : 0;
    if constexpr (kProfile == Profile::kRbf) {
      value[i] = exp_of_minus(half_square);
    } else if constexpr (kProfile == Profile::kMatern32) {
      const double s = std::sqrt(6 * half_square);
      const double decay = exp_of_minus(s);
      value[i] = (1 + s) * decay;
      slope[i] = 3 * decay;
    } else {
      const double s = std::sqrt(10 * half_square);
      const double decay = exp_of_minus(s);
      value[i] = (1 + s + (10.0 / 3 * half_square)) * decay;
      slope[i] = 5.0 / 3 * (1 + s) * decay;
    }
  }
}

#ifdef __x86_64__
template <typename Loop>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(const Loop& loop) {
  loop();
}

template <typename Loop>
[[gnu::target("avx512f,fma"), gnu::flatten]] void run_avx512(const Loop& loop) {
  loop();
}
#endif

template <typename Loop>
void vectorised(const Loop& loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return run_avx512(loop);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return run_avx2(loop);
#endif
  loop();
}

}  // namespace

void apply_profile(Profile profile, const double* a, std::ptrdiff_t rows, const double* b,
                   std::ptrdiff_t columns, double* value, double* slope) {
  vectorised([=] {
    for (std::ptrdiff_t j = 0; j < columns; ++j) {
      const std::ptrdiff_t offset = j * rows;
      if (profile == Profile::kRbf) {
        profile_column<Profile::kRbf>(a, rows, b[j], value + offset, nullptr);
      } else if (profile == Profile::kMatern32) {
        profile_column<Profile::kMatern32>(a, rows, b[j], value + offset, slope + offset);
      } else {
        profile_column<Profile::kMatern52>(a, rows, b[j], value + offset, slope + offset);
      }
    }
  });
}

void multiply_by_clamped_line(const ClampedLine& line, const double* x, std::ptrdiff_t rows, double* values) {
  vectorised([=] {
    for (std::ptrdiff_t i = 0; i < rows; ++i) {
      const double height = line.height + ((x[i] - line.knot) * line.slope);
      const double floored = height > line.lowest ? height : line.lowest;
      values[i] *= floored < line.highest ? floored : line.highest;
    }
  });
}

void add_lower_outer(double factor, const double* vector, std::ptrdiff_t size, double* matrix) {
  vectorised([=] {
    for (std::ptrdiff_t k = 0; k < size; ++k) {
      const double scaled = factor * vector[k];
      for (std::ptrdiff_t j = k; j < size; ++j) matrix[(k * size) + j] += scaled * vector[j];
    }
  });
}

}  // namespace causalgp
