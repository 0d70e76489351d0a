// Runs the tests on the default routines, or on the portable ones if CAUSALGP_PORTABLE is set.
#include <cstdlib>

#include "causalgp/runtime.hpp"

int run_tests(int count, char** arguments);

int main(int count, char** arguments) {
  if (std::getenv("CAUSALGP_PORTABLE") != nullptr) causalgp::use_lapack(causalgp::portable_lapack());
  return run_tests(count, arguments);
}
