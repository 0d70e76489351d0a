// The lower triangle of an n x n matrix, cut into cache-sized tiles that each lie within one pair of arms.
#pragma once

#include <vector>

#include "causalgp/covariance.hpp"

namespace causalgp {

struct Band {
  Index start;
  Index size;
  int arm;
};

struct TilePlace {
  Band rows;
  Band columns;

  bool on_diagonal() const { return rows.start == columns.start; }
  TilePlace mirrored() const { return {columns, rows}; }
  MatrixSpan of(Matrix& matrix) const {
    return matrix.block(rows.start, columns.start, rows.size, columns.size);
  }
};

inline MatrixView band_of(const Matrix& matrix, const Band& band) {
  return matrix.middleRows(band.start, band.size);
}

inline std::vector<Band> bands(Index controls, Index rows) {
  constexpr Index kSide = 128;
  std::vector<Band> result;
  for (int arm = 0; arm < 2; ++arm) {
    const Index end = arm == 0 ? controls : rows;
    for (Index start = arm == 0 ? 0 : controls; start < end; start += result.back().size) {
      const Index pieces = (end - start + kSide - 1) / kSide;
      const Index even = ((end - start) / pieces + 7) / 8 * 8;
      result.push_back({start, std::min(even, end - start), arm});
    }
  }
  return result;
}

inline std::vector<TilePlace> lower_tiles(const Observations& data) {
  const std::vector<Band> all = bands(data.controls, data.rows());
  std::vector<TilePlace> places;
  for (std::size_t j = 0; j < all.size(); ++j) {
    for (std::size_t i = j; i < all.size(); ++i) places.push_back({all[i], all[j]});
  }
  return places;
}

// α with the controls' entries in one column and the treated's in the other.
inline Matrix split_by_arm(const VectorView& alpha, Index controls) {
  Matrix split = Matrix::Zero(alpha.size(), 2);
  split.col(0).head(controls) = alpha.head(controls);
  split.col(1).tail(alpha.size() - controls) = alpha.tail(alpha.size() - controls);
  return split;
}

// Each row's noise variance.
inline Vector row_noise(const Observations& data, const Pair& arm_noise) {
  return split_by_arm(data.noise, data.controls) * arm_noise;
}

}  // namespace causalgp
