// How the core runs: its threads, its interruption, and its linear algebra routines.
#pragma once

#include <functional>
#include <memory>

namespace causalgp {

// Settings for the library's calls on this thread, for as long as the object lives. Optional: each call
// opens a default one. An Execution inside another changes nothing.
class Execution {
 public:
  // Called on the opening thread about 20 times a second, with the number of objective evaluations so far.
  // Throw from it to stop the work; the exception reaches the caller.
  using Poll = std::function<void(int evaluations)>;

  // With 0 threads, uses as many as the BLAS is set to, or else OMP_NUM_THREADS and its like, within the
  // process's affinity and its container's quota. Results do not depend on the number.
  explicit Execution(int threads = 0, Poll poll = {});
  ~Execution();
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  struct State;

 private:
  std::unique_ptr<State> state_;
};

// Fortran BLAS and LAPACK routines with 32-bit integers.
struct Lapack {
  using Triangular = void (*)(const char* side, const char* uplo, const char* trans, const char* diag,
                              const int* m, const int* n, const double* alpha, const double* a,
                              const int* lda, double* b, const int* ldb);
  void (*gemm)(const char* trans_a, const char* trans_b, const int* m, const int* n, const int* k,
               const double* alpha, const double* a, const int* lda, const double* b, const int* ldb,
               const double* beta, double* c, const int* ldc) = nullptr;
  void (*syrk)(const char* uplo, const char* trans, const int* n, const int* k, const double* alpha,
               const double* a, const int* lda, const double* beta, double* c, const int* ldc) = nullptr;
  Triangular trmm = nullptr;
  Triangular trsm = nullptr;
  void (*potrf)(const char* uplo, const int* n, double* a, const int* lda, int* info) = nullptr;

  // Sets the routines' own thread count and returns the previous one. The core spreads tiles over its own
  // threads, so it holds this at 1 while it works. Empty if the routines have no such control.
  std::function<int(int)> swap_threads;
};

// A `swap_threads` from a BLAS's own pair of functions.
std::function<int(int)> thread_control(int (*get)(), void (*set)(int));

// The `swap_threads` of the OpenBLAS, MKL, BLIS or FlexiBLAS behind these routines; empty for any other.
std::function<int(int)> find_thread_control(const Lapack& routines);

// Routines written with Eigen alone.
Lapack portable_lapack();

// The system's routines if the library or the program was linked to them, and the portable ones otherwise.
Lapack default_lapack();

// Replaces the routines for the whole process. No other call may be running.
void use_lapack(Lapack routines);

}  // namespace causalgp
