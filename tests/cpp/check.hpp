// A registry of test cases and their checks, so that the tests need only a compiler.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "causalgp/types.hpp"

namespace causalgp::test {

inline std::vector<std::pair<const char*, void (*)()>>& cases() {
  static std::vector<std::pair<const char*, void (*)()>> all;
  return all;
}

inline void check(bool passed, const std::string& what, int line) {
  if (!passed) throw std::runtime_error("line " + std::to_string(line) + ": " + what);
}

// The largest difference, relative to the larger of 1 and the expected values' size.
inline double distance(const Matrix& actual, const Matrix& expected) {
  if (actual.rows() != expected.rows() || actual.cols() != expected.cols() || !actual.allFinite())
    return HUGE_VAL;
  return (actual - expected).cwiseAbs().maxCoeff() / std::max(1.0, expected.cwiseAbs().maxCoeff());
}

template <typename Call>
bool refuses(const Call& call, const std::string& phrase) {
  try {
    call();
  } catch (const InputError& error) {
    return std::string(error.what()).find(phrase) != std::string::npos;
  }
  return false;
}

}  // namespace causalgp::test

#define TEST(name)                                                                 \
  void name();                                                                     \
  [[maybe_unused]] const auto name##_entry = cases().emplace_back(#name, &(name)); \
  void name()
#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define CHECK_CLOSE(actual, expected, tolerance)                                                    \
  do {                                                                                              \
    const double gap = distance((actual), (expected));                                              \
    check(gap <= (tolerance), #actual " is off by 1e" + std::to_string(std::log10(gap)), __LINE__); \
  } while (false)
#define CHECK_REFUSES(call, phrase) CHECK(refuses([&] { (call); }, (phrase)))
