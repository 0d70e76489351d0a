// Seeded random numbers that are the same under every standard library.
#pragma once

#include <cmath>
#include <cstdint>
#include <random>

namespace causalgp {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(engine_() >> 12U) + 0.5) * 0x1p-52; }
  std::ptrdiff_t below(std::ptrdiff_t bound) { return static_cast<std::ptrdiff_t>(engine_() % bound); }

  // For a generator of its own.
  std::uint64_t seed() { return engine_(); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace causalgp
