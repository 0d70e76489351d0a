// A wheel compiles this file twice, so that a program linked to it can choose the system's routines.
#include <type_traits>

#include "causalgp/runtime.hpp"

#ifdef CAUSALGP_SYSTEM_LAPACK
// NOLINTBEGIN(bugprone-reserved-identifier): Fortran's names.
extern "C" {
std::remove_pointer_t<decltype(causalgp::Lapack::gemm)> dgemm_;
std::remove_pointer_t<decltype(causalgp::Lapack::syrk)> dsyrk_;
std::remove_pointer_t<causalgp::Lapack::Triangular> dtrmm_, dtrsm_;
std::remove_pointer_t<decltype(causalgp::Lapack::potrf)> dpotrf_;
}
// NOLINTEND(bugprone-reserved-identifier)
#endif

namespace causalgp {

Lapack default_lapack() {
#ifdef CAUSALGP_SYSTEM_LAPACK
  Lapack system{dgemm_, dsyrk_, dtrmm_, dtrsm_, dpotrf_, {}};
  system.swap_threads = find_thread_control(system);
  return system;
#else
  return portable_lapack();
#endif
}

}  // namespace causalgp
