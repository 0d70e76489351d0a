// Prints the least seconds for a fit, its rows' intervals and its ATE: causalgp_benchmark FILE ROWS COLUMNS
// FILE holds doubles, column by column: the outcome and the arm; the event, exposure, cluster and weight,
// each NaN if it is not used; then the covariates.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <string>

#include "causalgp/causalgp.hpp"

namespace {

using causalgp::Index, causalgp::Matrix, causalgp::Vector;

constexpr Index kOutcome = 0, kArm = 1, kEvent = 2, kExposure = 3, kCluster = 4, kWeight = 5,
                kFirstCovariate = 6;
constexpr int kRounds = 2;

Vector if_used(const Matrix& table, Index column) {
  return std::isnan(table(0, column)) ? Vector() : Vector(table.col(column));
}

double time_fit(const Matrix& table) {
  const auto x = table.rightCols(table.cols() - kFirstCovariate);
  const causalgp::Roles roles{if_used(table, kEvent), if_used(table, kExposure), if_used(table, kWeight),
                              if_used(table, kCluster)};
  causalgp::Options options;
  options.arms = static_cast<Index>(table.col(kArm).maxCoeff()) + 1;

  const auto start = std::chrono::steady_clock::now();
  const auto model = causalgp::Model::fit(x, table.col(kArm), table.col(kOutcome), options, roles);
  for (Index arm = 1; arm < options.arms; ++arm) {
    const auto pair = model.compare(arm, 0);
    pair.effects(x);
    pair.averages(x, table.col(kArm), table.col(kOutcome), Matrix::Ones(x.rows(), 1), roles);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  Matrix table(std::stol(arguments[2]), std::stol(arguments[3]));
  if (!std::ifstream(arguments[1], std::ios::binary)
           .read(reinterpret_cast<char*>(table.data()), 8 * table.size())) {
    return 2;
  }
  double least = HUGE_VAL;
  for (int round = 0; round < kRounds; ++round) least = std::min(least, time_fit(table));
  std::cout << least << '\n';
}
