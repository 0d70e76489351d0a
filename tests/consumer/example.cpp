#include <causalgp/causalgp.hpp>
#include <iostream>

int main() {
  using causalgp::Matrix, causalgp::Vector;
  const Matrix x = Matrix::Random(300, 3);
  const Vector treated = (Vector::Random(300).array() < 0.5 * x.col(0).array()).cast<double>();
  const Vector effect = 1 + x.col(1).array();
  const Vector y = x.col(0) + treated.cwiseProduct(effect) + 0.2 * Vector::Random(300);

  const causalgp::Model model = causalgp::Model::fit(x, treated, y);
  const causalgp::Effects fitted = model.effects(x, 0.05);
  std::cout << fitted.effect[0] << " in [" << fitted.lower[0] << ", " << fitted.upper[0] << "]\n";
  return (fitted.effect - effect).cwiseAbs().mean() < 0.1 ? 0 : 1;
}
