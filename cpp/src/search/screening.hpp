// Finds, from histograms, the factors by which a parent term would best explain the residuals.
#pragma once

#include <cstdint>
#include <vector>

#include "search/regression.hpp"

namespace causalgp {

class Screen {
 public:
  explicit Screen(const Data& data);

  bool is_binary(Index column) const { return edges_[column].size() < 2; }

  // The simplest factor of a column: its line, or the step between its two values.
  Factor simplest(Index column) const;

  // The most promising extensions of the parents, along any of the directions. Rows count by `weight`, the inverse of their variance.
  std::vector<Term> propose(const std::vector<Term>& parents, const Matrix& directions, const Vector& residual,
                            const Vector& weight) const;

 private:
  static constexpr Index kBins = 24;

  struct Proposal {
    double gain = 0;
    Factor factor;
    std::size_t parent = 0;
  };
  std::vector<Proposal> extend(const Term& parent, const Matrix& directions, const Vector& residual, const Vector& weight) const;

  const Data& data_;
  Index columns_;
  std::vector<std::vector<double>> edges_;
  Matrix centres_;                  // kBins x columns: the mean of each bin.
  std::vector<std::uint8_t> bins_;  // Row by row.
};

}  // namespace causalgp
