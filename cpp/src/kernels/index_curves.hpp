// The features of an RBF kernel on one projection z = βᵀx, and their derivatives in β.
#pragma once

#include "causalgp/kernel.hpp"

namespace causalgp {

// A line, and then the terms of the RBF kernel's power series: exp(−u²/2) uᵏ/√k!, u = z / length, k from 0.
inline constexpr Index kIndexCurves = 14;

Matrix index_curves(const VectorView& z, double length);

// The slope in z of the curves' sum, with these coefficients.
Vector index_slope(const MatrixView& curves, double length, const VectorView& coefficients);

// The features are the curves and then, for each arm, the slope of its fitted curve times each column.
std::shared_ptr<const Kernel> make_index_curves(const std::string& name, Matrix settings);

// `coefficients` has a column for each arm.
Matrix index_curves_settings(const Vector& direction, double length, const Matrix& coefficients);

}  // namespace causalgp
