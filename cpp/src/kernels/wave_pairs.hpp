// Smooth interactions: for each of a few pairs of columns, the products of their lowest waves.
#pragma once

#include <array>
#include <vector>

#include "causalgp/kernel.hpp"

namespace causalgp {

using ColumnPair = std::array<Index, 2>;

// Of each column. One with two values has only its line.
inline constexpr Index kPairWaves = 4;

// A parameter for each pair: the log of its scale.
std::shared_ptr<const Kernel> make_wave_pairs(const std::string& name, Matrix settings);

// For the standardised columns x. Each pair's surface has a prior SD near `amplitude`.
Matrix wave_pairs_settings(const MatrixView& x, const std::vector<ColumnPair>& pairs, double amplitude);

}  // namespace causalgp
