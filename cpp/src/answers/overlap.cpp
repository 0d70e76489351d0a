// Answers that come from the score alone.
#include "answers/reader.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

// The log odds of the view's arms, and in a last column 1 for a row that is remote from the data.
Matrix score_table(const Reader& reader, const Table& x) {
  const Preparation& preparation = reader.state().preparation;
  preparation.units.check(x);
  Matrix table(x.rows(), reader.arms() + 1);
  parallel_chunks(x.rows(), kMarginalRows, [&](Index start, Index size) {
    const Matrix z = preparation.units.standardised(x.middleRows(start, size));
    table.middleRows(start, size) << preparation.score.log_odds(z)(Eigen::indexing::all, reader.model_arms()),
        preparation.units.remote(z);
  });
  return table;
}

// Turns the log odds into flags.
Matrix flag_table(const Reader& reader, const Table& x) {
  Matrix table = score_table(reader, x);
  for (Index arm = 0; arm < reader.arms(); ++arm)
    table.col(arm) =
        (table.col(arm).array() < reader.state().preparation.score.floors[reader.model_arms()[arm]])
            .cast<double>();
  return table;
}

}  // namespace

Matrix Model::propensity(const Table& x) const {
  const Matrix chances = score_table({*state_, question_}, x).leftCols(arms()).unaryExpr(&expit);
  return chances.array().colwise() / chances.rowwise().sum().array();
}

Matrix Model::absent_arms(const Table& x) const {
  return flag_table({*state_, question_}, x).leftCols(arms());
}

Vector Model::outside_overlap(const Table& x) const {
  return flag_table({*state_, question_}, x).rowwise().maxCoeff();
}

}  // namespace causalgp
