// Runs every test: on the portable routines if given any argument, and on the default ones otherwise.
#include <iostream>

#include "causalgp/runtime.hpp"
#include "check.hpp"

int main(int arguments, char** /*values*/) {
  if (arguments > 1) causalgp::use_lapack(causalgp::portable_lapack());
  int failures = 0;
  for (const auto& [name, run] : causalgp::test::cases()) {
    try {
      run();
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << ", " << error.what() << '\n';
      ++failures;
    }
  }
  std::cout << causalgp::test::cases().size() << " tests, " << failures << " failed\n";
  return failures == 0 ? 0 : 1;
}
