#include "linalg/routines.hpp"

#include <type_traits>
#include <utility>

#ifdef CAUSALGP_SYSTEM_LAPACK
#include <dlfcn.h>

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
namespace {

Lapack& active_routines() {
  // Never destroyed: a host's `swap_threads` may not be safe to free at exit.
  static auto* const active = new Lapack(default_lapack());
  return *active;
}

}  // namespace

std::function<int(int)> thread_control(int (*get)(), void (*set)(int)) {
  return [get, set](int threads) {
    const int previous = get();
    set(threads);
    return previous;
  };
}

Lapack default_lapack() {
#ifdef CAUSALGP_SYSTEM_LAPACK
  Lapack system{dgemm_, dsyrk_, dtrmm_, dtrsm_, dpotrf_, {}};
  // Distributions switch the BLAS behind one name, so its kind is known only at run time.
  for (const auto& [getter, setter] : {std::pair{"openblas_get_num_threads", "openblas_set_num_threads"},
                                       std::pair{"MKL_Get_Max_Threads", "MKL_Set_Num_Threads"}}) {
    const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, getter));
    const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, setter));
    if (get != nullptr && set != nullptr) system.swap_threads = thread_control(get, set);
  }
  return system;
#else
  return portable_lapack();
#endif
}

const Lapack& routines() { return active_routines(); }

void use_lapack(Lapack routines) { active_routines() = std::move(routines); }

}  // namespace causalgp
