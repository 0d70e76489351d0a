// Sums of the expected outcomes of many rows.
#pragma once

#include "answers/reader.hpp"

namespace causalgp {

struct OutcomeTable {
  Matrix outcomes;            // rows x arms, for a new cluster.
  std::vector<Matrix> pulls;  // For each arm, rows x periods: the outcome's slope in each latent value.
};

// `visit`, unless empty, also sees each chunk, with its influence, and its first row.
OutcomeTable outcome_table(const Reader& reader, const Matrix& z,
                           const std::function<void(const Reader::Rows&, Index)>& visit = {});

// An arm's `Sums::weights` for the sums with these weights, which have a row for each of the table's.
Matrix sum_weights(const OutcomeTable& table, const MatrixView& weights, Index arm, Index start, Index size);

// The covariance that comes from the rows' being a sample, in independent clusters if there are any.
Matrix sampling_covariance(const OutcomeTable& table, const MatrixView& weights,
                           const std::vector<Index>& cluster);

// The sums of the rows of each cluster; with no clusters, the rows themselves.
Matrix by_cluster(Matrix rows, const std::vector<Index>& cluster);

}  // namespace causalgp
