// Prints the seconds for a fit with its effects, as JSON: causalgp_benchmark FILE ROWS COLUMNS
// FILE holds doubles, column by column: the outcome, the treatment, the covariates.
#include <chrono>
#include <fstream>
#include <iostream>
#include <string>

#include "causalgp/causalgp.hpp"

int main(int count, char** arguments) {
  if (count != 4) return 2;
  causalgp::Matrix table(std::stol(arguments[2]), std::stol(arguments[3]));
  std::ifstream(arguments[1], std::ios::binary).read(reinterpret_cast<char*>(table.data()), 8 * table.size());
  const auto x = table.rightCols(table.cols() - 2);
  double least = HUGE_VAL;
  double mean = 0;
  for (int round = 0; round < 3; ++round) {
    const auto start = std::chrono::steady_clock::now();
    mean = causalgp::Model::fit(x, table.col(1), table.col(0)).effects(x).effect.mean();
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::cout << R"({"seconds": )" << least << R"(, "ate": )" << mean << "}\n";
}
