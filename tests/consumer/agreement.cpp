// Checks that C++ gives Python's intervals, by fitting and by loading: agreement FOLDER
// write_case.py fills the folder.
#include <causalgp/causalgp.hpp>
#include <fstream>
#include <iostream>

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const std::string folder = arguments[1];
  causalgp::Matrix table(200, 8);  // Outcome, treatment, lower, upper, covariates.
  std::ifstream rows(folder + "/rows.txt");
  for (double& value : table.reshaped()) rows >> value;
  const auto x = table.rightCols(4);

  bool agree = !rows.fail();
  for (const causalgp::Model& model :
       {causalgp::Model::fit(x, table.col(1), table.col(0)), causalgp::Model::load(folder + "/model.cgp")}) {
    const causalgp::Effects effects = model.effects(x);
    const double gap = (effects.lower - table.col(2)).norm() + (effects.upper - table.col(3)).norm();
    std::cout << "distance from Python: " << gap << '\n';
    agree = agree && gap < 1e-5;
  }

  // The parts, called directly.
  causalgp::Objective risk = causalgp::make_objective(x, table.col(1), table.col(0), "lmc", {0, 1, 1});
  const causalgp::Covariance& prior = risk.covariance();
  const causalgp::Observations& data = risk.blocks()[0];
  const causalgp::Vector theta = causalgp::minimize(risk, prior.initial_theta()).theta;
  const causalgp::Matrix residuals = causalgp::ExactPosterior(prior, theta, data).leave_one_out();
  agree = agree && residuals.col(0).isApprox(risk(theta).residual, 1e-6) &&
          prior.assemble(theta, data).rows() == 200;
  return agree ? 0 : 1;
}
