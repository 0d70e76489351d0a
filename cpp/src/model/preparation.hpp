// The map from a caller's rows to the model's, so that results depend on neither units, labels nor order.
#pragma once

#include <optional>

#include "data/input.hpp"
#include "data/units.hpp"
#include "likelihood/likelihood.hpp"
#include "model/score.hpp"

namespace causalgp {

struct Preparation {
  Units units;
  std::vector<Index> arms;  // The model's for each of the caller's. Of two, the larger comes first.
  double weight_unit = 1;   // In it, sampling weights add up to the effective number of rows.
  Index clusters = 0;
  std::shared_ptr<const Likelihood> likelihood;
  Score score;
  std::optional<Regression> noise_profile;

  // All but the likelihood, the score and the noise. `in_place` leaves the columns' signs and order alone.
  static Preparation learn(const Input& input, const Options& options, bool in_place);

  Index arm_count() const { return static_cast<Index>(arms.size()); }

  // Throws unless these rows have the roles that the fitted ones had, and outcomes of their kind.
  void check(const Input& input) const;

  // The model's columns, on the calling thread. `log_odds`, unless null, receives the score's.
  Matrix covariates(const Table& x, Matrix* log_odds = nullptr) const;

  // Sorts the given rows by arm, and otherwise keeps their order.
  void sort_by_arm(const Input& input, std::vector<Index>& rows) const;

  // All the rows, sorted by arm, and within it shuffled by their contents alone.
  std::vector<Index> canonical_order(const Input& input) const;

  // For rows that are sorted by arm. Without a likelihood there are no cells, and without a score no columns
  // of it.
  Responses responses(const Input& input, const std::vector<Index>& rows) const;
  Data data(const Input& input, const std::vector<Index>& rows, Matrix* log_odds = nullptr) const;
};

// Gives the rows the cells and offsets of a likelihood.
void observe(const Likelihood& likelihood, const Responses& responses, Data& data);

// Positions in order of these keys, then shuffled. Equal rows have equal keys, so their order cannot matter.
std::vector<Index> shuffled_by_key(const Vector& keys);

// A key for each standardised row, which different rows all but never share.
Vector row_keys(const MatrixView& z);

}  // namespace causalgp
