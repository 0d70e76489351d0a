#include "linalg/routines.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <utility>

namespace causalgp {
namespace {

Lapack& active_routines() {
  // Never destroyed: a host's `swap_threads` may not be safe to free at exit.
  static auto* const active = new Lapack(default_lapack());
  return *active;
}

template <typename Count>
std::function<int(int)> swap_with(Count (*get)(), void (*set)(Count)) {
  if (get == nullptr || set == nullptr) return {};
  return [get, set](int threads) {
    const Count previous = get();
    set(threads);
    return static_cast<int>(previous);
  };
}

template <typename Count>
std::function<int(int)> named_control(void* library, const char* get, const char* set) {
  return swap_with(reinterpret_cast<Count (*)()>(dlsym(library, get)),
                   reinterpret_cast<void (*)(Count)>(dlsym(library, set)));
}

}  // namespace

std::function<int(int)> thread_control(int (*get)(), void (*set)(int)) { return swap_with(get, set); }

std::function<int(int)> find_thread_control(const Lapack& routines) {
  // A search in a library goes on in those that it links, so a wrapper leads to the BLAS behind it.
  Dl_info home{};
  const bool located = dladdr(reinterpret_cast<void*>(routines.gemm), &home) != 0;
  void* library = located ? dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) library = RTLD_DEFAULT;
  // FlexiBLAS comes first, since it can also pass for the library that it wraps.
  for (const auto& [get, set] :
       {std::pair{"flexiblas_get_num_threads", "flexiblas_set_num_threads"},
        std::pair{"scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"},
        std::pair{"openblas_get_num_threads", "openblas_set_num_threads"},
        std::pair{"MKL_Get_Max_Threads", "MKL_Set_Num_Threads"}}) {
    if (auto control = named_control<int>(library, get, set)) return control;
  }
  return named_control<std::int64_t>(library, "bli_thread_get_num_threads", "bli_thread_set_num_threads");
}

const Lapack& routines() { return active_routines(); }

void use_lapack(Lapack routines) { active_routines() = std::move(routines); }

}  // namespace causalgp
