// A belief about the weights of a basis. It holds no row, and costs the same whatever their number was.
#pragma once

#include "belief/belief.hpp"
#include "weights/basis.hpp"

namespace causalgp {

// The prior variance that inducing points leave out. Between more than kMarginalRows rows it is taken as
// independent.
struct Remainder {
  std::vector<Matrix> couplings;  // For each source, arms x arms; empty if it leaves nothing out.
  bool in_sums = true;            // The averages of version-1 files did not count it.
};

class WeightBelief final : public Belief {
 public:
  WeightBelief(std::shared_ptr<const Basis> basis, std::vector<Channel> channels, Gaussian weights,
               Remainder remainder);

  std::unique_ptr<Marginals> marginals(const MatrixView& x) const override;
  Gaussian sums(const MatrixView& x, const Sums& sums) const override;
  Matrix deviations(const MatrixView& x, const std::vector<Loadings>& loadings, Index count,
                    Random& random) const override;
  void write(ArchiveWriter& out) const override;

  const Basis& basis() const { return *basis_; }
  const Matrix& mean_by_arm() const { return mean_by_arm_; }

 private:
  class At;

  // Each row's share of a source's variance that its features miss.
  Vector missed(const Matrix& features, std::size_t source) const;

  std::shared_ptr<const Basis> basis_;
  std::vector<Channel> channels_;
  Gaussian weights_;
  Remainder remainder_;
  Matrix mean_by_arm_;
};

}  // namespace causalgp
