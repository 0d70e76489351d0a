#include "memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

#include "causalgp/types.hpp"

namespace causalgp {
namespace {

double memory_limit() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double container = 0; std::ifstream(path) >> container) limit = std::min(limit, container);
  }
  return limit;
}

std::string gibibytes(double bytes) { return std::to_string(std::llround(bytes / 0x1p30)) + " GiB"; }

}  // namespace

void require_memory(double matrices, std::ptrdiff_t rows) {
  static const double limit = memory_limit();
  const double needed = matrices * sizeof(double) * std::pow(static_cast<double>(rows), 2);
  if (needed > 0.8 * limit) {
    throw InputError("exact inference on " + std::to_string(rows) + " rows needs about " + gibibytes(needed) +
                     " of this machine's " + gibibytes(limit) + " of memory; use approximate inference");
  }
}

}  // namespace causalgp
