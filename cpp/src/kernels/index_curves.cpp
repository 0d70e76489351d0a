#include "kernels/index_curves.hpp"

#include <cmath>
#include <utility>

#include "kernels/feature_kernel.hpp"

namespace causalgp {
namespace {

// Each arm has a column of settings: the length, its coefficients, and the direction.
class IndexCurves final : public FeatureKernel {
 public:
  IndexCurves(const std::string& name, Matrix table) : FeatureKernel(name, std::move(table)) {
    require_valid(settings().rows() > 1 + kIndexCurves && settings().cols() > 0 && settings()(0, 0) > 0);
    groups_.assign(kIndexCurves + (settings().cols() * (settings().rows() - 1 - kIndexCurves)), -1);
  }

  Index columns_needed() const override { return settings().rows() - 1 - kIndexCurves; }
  Vector initial_theta() const override { return {}; }
  Penalty penalty(const VectorView& /*theta*/) const override { return Penalty(0); }

  Matrix embed(const VectorView& /*theta*/, const MatrixView& x) const override {
    const Index d = columns_needed();
    const double length = settings()(0, 0);
    Matrix features(x.rows(), static_cast<Index>(groups_.size()));
    features.leftCols(kIndexCurves) = index_curves(Vector(x.leftCols(d) * settings().col(0).tail(d)), length);
    for (Index arm = 0; arm < settings().cols(); ++arm) {
      const Vector slope =
          index_slope(features.leftCols(kIndexCurves), length, settings().col(arm).segment(1, kIndexCurves));
      features.middleCols(kIndexCurves + (arm * d), d) = slope.asDiagonal() * x.leftCols(d);
    }
    return features;
  }
};

}  // namespace

Matrix index_curves(const VectorView& z, double length) {
  Matrix curves(z.size(), kIndexCurves);
  curves.col(0) = z;
  curves.col(1) = (-(z.array() / length).square().min(200.0) / 2).exp();
  for (Index k = 1; k + 1 < kIndexCurves; ++k)
    curves.col(k + 1) = curves.col(k).cwiseProduct(z) / (length * std::sqrt(k));
  return curves;
}

// With h_k the kth term, dh_k/du = √k h_(k−1) − u h_k.
Vector index_slope(const MatrixView& curves, double length, const VectorView& coefficients) {
  constexpr Index kTerms = kIndexCurves - 1;
  const Vector raised =
      Vector::LinSpaced(kTerms - 1, 1, kTerms - 1).cwiseSqrt().cwiseProduct(coefficients.tail(kTerms - 1));
  const Vector bend = curves.rightCols(kTerms) * coefficients.tail(kTerms);
  return (curves.middleCols(1, kTerms - 1) * raised - curves.col(0).cwiseProduct(bend) / length).array() /
             length +
         coefficients[0];
}

std::shared_ptr<const Kernel> make_index_curves(const std::string& name, Matrix settings) {
  return std::make_shared<IndexCurves>(name, std::move(settings));
}

Matrix index_curves_settings(const Vector& direction, double length, const Matrix& coefficients) {
  Matrix settings(1 + kIndexCurves + direction.size(), coefficients.cols());
  for (Index arm = 0; arm < settings.cols(); ++arm)
    settings.col(arm) << length, coefficients.col(arm), direction;
  return settings;
}

}  // namespace causalgp
