// Checks which routines the library chose: routines system|portable
#include <causalgp/runtime.hpp>
#include <string_view>

int main(int count, char** arguments) {
  const bool portable = causalgp::default_lapack().gemm == causalgp::portable_lapack().gemm;
  return count == 2 && portable == (std::string_view(arguments[1]) == "portable") ? 0 : 1;
}
