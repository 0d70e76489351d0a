// Kernels that are a profile of a distance.
#pragma once

#include "causalgp/kernel.hpp"
#include "kernels/vector_loops.hpp"

namespace causalgp {

std::shared_ptr<const Kernel> make_ard_kernel(const std::string& name, Profile profile,
                                              const Matrix& settings);
std::shared_ptr<const Kernel> make_index_kernel(const std::string& name, Matrix settings);

}  // namespace causalgp
