// The structures that a kernel's name asks for, parsed once.
#pragma once

#include <string>
#include <vector>

namespace causalgp {

// docs/method.md describes each.
enum class Part {
  kRbf,
  kMatern32,
  kMatern52,
  kLmc,
  kSeparate,
  kIndex,
  kAdditive,
  kEffect,
  kPairs,
  kTerms,
  kPropensity,
  kNoise
};

// A kernel of distances, which is tuned and has no finite set of features.
inline bool is_radial(Part part) { return part <= Part::kSeparate; }

const char* name_of(Part part);

// A sum of parts.
struct Structure {
  std::vector<Part> parts;

  bool has(Part part) const;
  std::string name() const;
};

// Structures to be averaged.
struct Plan {
  std::vector<Structure> structures;

  // Throws if it names an unknown part.
  static Plan parse(const std::string& kernel);

  // Every part, once.
  Structure whole() const;
};

}  // namespace causalgp
