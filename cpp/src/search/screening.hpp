// Finds, from histograms, the factors by which a parent term would best explain the residuals.
#pragma once

#include <cstdint>
#include <vector>

#include "search/regression.hpp"

namespace causalgp {

class Screen {
 public:
  explicit Screen(const Data& data);

  const Data& data() const { return data_; }
  bool is_binary(Index column) const { return edges_[column].size() < 2; }

  // The simplest factor of a column: its line, or the step between its two values.
  Factor simplest(Index column) const;

  // The most promising extensions of the parents, along any of the directions. Rows count by `weight`, the
  // inverse of their variance.
  std::vector<Term> propose(const std::vector<Term>& parents, const Matrix& directions,
                            const Vector& residual, const Vector& weight) const;

 private:
  static constexpr Index kBins = 24;

  struct Proposal {
    double gain = 0;
    Factor factor;
    std::size_t parent = 0;
  };

  // Four parents share a pass over the rows, one in each lane of a vector. For each parent p, with w the
  // weight and r the residual, a cell has a column for Σ w p r, for Σ w p², and for the rows where p is not
  // 0.
  static constexpr Index kLanes = 4;
  using Cell = Eigen::Array<float, kLanes, 3>;

  std::vector<Cell> histograms(const std::vector<Term>& parents, Index first, const Vector& residual,
                               const Vector& weight) const;
  std::vector<Proposal> extend(const std::vector<Cell>& histograms, Index lane,
                               const Matrix& directions) const;

  const Data& data_;
  Index columns_;
  std::vector<std::vector<double>> edges_;
  std::vector<Index> starts_;  // Each column's first cell, with a cell for each of its bins.
  Vector centres_;             // The mean of each cell.

  // A column's commonest cell holds what its others leave, so only the others are listed, row by row.
  std::vector<Index> commonest_;
  std::vector<std::uint16_t> cells_;
  std::vector<std::size_t> row_starts_;
};

}  // namespace causalgp
