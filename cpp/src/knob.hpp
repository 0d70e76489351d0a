// Reads a tuning constant from the environment, while the defaults are being chosen.
#pragma once
#include <cstdlib>
namespace causalgp {
inline double knob(const char* name, double fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atof(text) : fallback;
}
}  // namespace causalgp
