// The pool's tests need no linear algebra, so they link none and build quickly under ThreadSanitizer.
#include "causalgp/runtime.hpp"

causalgp::Lapack causalgp::default_lapack() { return {}; }

int run_tests(int count, char** arguments);

int main(int count, char** arguments) { return run_tests(count, arguments); }
