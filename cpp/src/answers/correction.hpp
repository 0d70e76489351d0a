// The one doubly robust score: an arm's expected outcome, plus its rows' residuals, each over the chance that
// it was seen. That chance is damped, so that where an arm is all but absent the model answers alone.
#pragma once

#include "answers/plug_in.hpp"

namespace causalgp {

// Rows are in the order of `data`, and cells are rows x periods. Holds a reference to the reader.
class Correction {
 public:
  // Who is averaged over: a weight for each row and group, which is 0 outside it.
  struct Groups {
    Matrix shares;  // Each group's add up to 1 over the rows that count.
    Vector sizes;   // Their effective numbers of rows.
    Index among;    // The view's arm whose rows alone count, or −1.
  };

  Correction(const Reader& reader, const Input& input);

  const std::vector<Index>& order() const { return order_; }  // Each row's place in the input.
  const Data& data() const { return data_; }
  const OutcomeTable& table() const { return table_; }

  const Matrix& residuals() const { return residuals_; }
  const Matrix& variances() const { return variances_; }  // Of the residuals, by the model, within a cluster.
  const Matrix& slopes() const { return slopes_; }  // Of the cells' expected values in their latent ones.

  Groups groups_of(const MatrixView& members, Index among) const;

  // size x groups: the weights of one period's residuals in an arm's means. They are 0 in other arms' rows.
  Matrix weights(const Groups& groups, Index arm, Index period, Index start, Index size) const;

 private:
  const Reader& reader_;
  std::vector<Index> order_;
  Matrix chances_;  // Of each of the model's arms.
  Data data_;
  OutcomeTable table_;
  Matrix residuals_;
  Matrix variances_;
  Matrix slopes_;
  Matrix influence_;
  Matrix seen_;  // How much of a cell a row of its arm is expected to show.
};

}  // namespace causalgp
