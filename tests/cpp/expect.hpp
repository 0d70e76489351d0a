// Catch2, with checks for matrices and for refused input.
#pragma once

#include <catch2/catch.hpp>
#include <cmath>

#include "causalgp/types.hpp"

namespace causalgp::test {

// The largest difference, relative to the larger of 1 and the expected values' size.
inline double distance(const Matrix& actual, const Matrix& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols() || !actual.allFinite())
    return HUGE_VAL;
  return (actual - expected).cwiseAbs().maxCoeff() / std::max(1.0, expected.cwiseAbs().maxCoeff());
}

inline auto saying(const std::string& phrase) {
  return Catch::Predicate<InputError>(
      [phrase](const InputError& error) {
        return std::string(error.what()).find(phrase) != std::string::npos;
      },
      "says '" + phrase + "'");
}

}  // namespace causalgp::test

#define CHECK_CLOSE(actual, expected, tolerance) \
  CHECK(causalgp::test::distance(actual, expected) <= (tolerance))
#define CHECK_REFUSES(call, phrase) CHECK_THROWS_MATCHES(call, InputError, saying(phrase))
