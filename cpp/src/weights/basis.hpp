// A finite set of features, and the weights that act on them.
#pragma once

#include <memory>
#include <vector>

#include "causalgp/kernel.hpp"

namespace causalgp {

// A kernel's own features, at θ = 0; or, for a kernel that has none, those of inducing points.
struct Source {
  std::shared_ptr<const Kernel> kernel;
  std::vector<Index> columns = {};  // Of the model's, those that the kernel sees. Empty for all.
  Vector theta = {};
  Matrix points = {};
};

// A feature times a shape over the periods.
struct TimedFeature {
  Index feature;
  Index shape;
};

// A weight adds its column of the basis, times `direction`, to the arms' latent values. Arm a reads column
// `column` + a × `stride`. The K x K coupling of a kernel is the sum of its directions' outer products.
struct Channel {
  Index column;
  Vector direction;
  Index stride = 0;

  Index column_in(Index arm) const { return column + (arm * stride); }
};

// Its columns are the sources' features, and then the timed ones. The first is the constant 1.
class Basis {
 public:
  // `shapes` is periods x shapes.
  explicit Basis(std::vector<Source> sources, Matrix shapes = Matrix(1, 0),
                 std::vector<TimedFeature> timed = {});

  const std::vector<Source>& sources() const { return sources_; }
  const Matrix& shapes() const { return shapes_; }
  const std::vector<TimedFeature>& timed() const { return timed_; }

  Index periods() const { return shapes_.rows(); }
  Index features() const { return starts_.back(); }
  Index width() const { return features() + static_cast<Index>(timed_.size()); }
  Index start(std::size_t source) const { return starts_[source]; }
  Index size(std::size_t source) const { return starts_[source + 1] - starts_[source]; }
  Index columns_needed() const;

  // x.rows() x features(), on the calling thread.
  Matrix evaluate(const MatrixView& x) const;

  // For a source of inducing points, the covariance between these rows that its features leave out.
  Matrix missed(const MatrixView& x, const MatrixView& features, std::size_t source) const;

  // rows x periods, from the features and one arm's weight on each column.
  Matrix latent(const MatrixView& features, const VectorView& weights) const;

 private:
  struct Inducing {
    Matrix embedded;
    Matrix whitener;  // The inverse of the factor of the points' covariance.
  };

  std::vector<Source> sources_;
  Matrix shapes_;
  std::vector<TimedFeature> timed_;
  std::vector<Inducing> inducing_;
  std::vector<Index> starts_{0};
};

Index feature_count(const Source& source);

// width x arms: each arm's weight on each column.
Matrix weights_by_arm(const std::vector<Channel>& channels, const VectorView& weights, Index width);

}  // namespace causalgp
