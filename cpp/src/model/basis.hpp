// A finite set of features that spans a covariance: its kernels' own, or those of inducing points.
#pragma once

#include <vector>

#include "causalgp/covariance.hpp"
#include "random.hpp"

namespace causalgp {

// For each component, rows of x that span it well enough for a fit of `rows` rows; none for a feature kernel.
std::vector<Matrix> choose_inducing_points(const Covariance& prior, const Vector& theta, const MatrixView& x,
                                           Index rows, Random& random);

class Basis {
 public:
  Basis(Covariance prior, Vector theta, std::vector<Matrix> inducing_points);

  const Covariance& prior() const { return prior_; }
  const Vector& theta() const { return theta_; }
  const std::vector<Matrix>& inducing_points() const { return inducing_points_; }

  // Where a component's features lie. Components that differ only in scale share theirs.
  Covariance::Slice slice(std::size_t q) const { return slices_[q]; }
  Index size() const { return size_; }

  // Writes x.rows() x size() features, a feature kernel's at θ = 0, on the calling thread.
  void features(const MatrixView& x, MatrixSpan out) const;

 private:
  struct Source {
    std::size_t component;
    Vector theta;
    Matrix embedded_points;
    Matrix whitener;  // The inverse of the factor of the inducing points' covariance.
  };

  Covariance prior_;
  Vector theta_;
  std::vector<Matrix> inducing_points_;
  std::vector<Source> sources_;
  std::vector<Covariance::Slice> slices_;
  Index size_ = 0;
};

}  // namespace causalgp
