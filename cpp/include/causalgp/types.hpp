// The array types and errors of the whole library.
#pragma once

#include <Eigen/Core>
#include <stdexcept>

namespace causalgp {

using Index = Eigen::Index;

// Owning types are unaligned, so a caller built for other vector instructions can free what we return.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::DontAlign>;
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, Eigen::DontAlign>;
using Pair = Eigen::Matrix<double, 2, 1, Eigen::DontAlign>;  // (control, treated)
using PairMatrix = Eigen::Matrix<double, 2, 2, Eigen::DontAlign>;

using MatrixView = Eigen::Ref<const Matrix>;
using VectorView = Eigen::Ref<const Vector>;
using MatrixSpan = Eigen::Ref<Matrix>;
using VectorSpan = Eigen::Ref<Vector>;

// A caller's covariates, one row per individual, with any strides.
using Table = Eigen::Ref<const Matrix, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

// Bad input. The message names the cause.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace causalgp
