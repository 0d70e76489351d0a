#include "cores.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace causalgp {
namespace {

// Lowers `limit` to `count`. A count that is not positive stands for no limit.
void tighten(std::optional<int>& limit, double count) {
  constexpr double kMostCores = 1e6;
  if (count > 0 && count < limit.value_or(kMostCores)) limit = static_cast<int>(std::ceil(count));
}

// The ratio of the first two numbers in these files, or 0 if there are not two.
double quota_ratio(std::initializer_list<std::filesystem::path> files) {
  std::vector<double> numbers;
  for (const auto& path : files) {
    std::ifstream file(path);
    for (double number = 0; file >> number;) numbers.push_back(number);
  }
  return numbers.size() == 2 ? numbers[0] / numbers[1] : 0;
}

}  // namespace

std::optional<int> quota_cores(const std::filesystem::path& root) {
  std::optional<int> limit;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is "id:controllers:/path". Version 2 of control groups names no controller.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    std::filesystem::path group = root / (unified ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    for (const auto& part : std::filesystem::path(path)) {
      group /= part.relative_path();
      tighten(limit, unified ? quota_ratio({group / "cpu.max"})
                             : quota_ratio({group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"}));
    }
  }
  return limit;
}

int available_cores() {
  // Every call into the library asks, and these two are read from files.
  static const std::optional<int> machine = [] {
    std::optional<int> limit = quota_cores();
    tighten(limit, std::thread::hardware_concurrency());
    return limit;
  }();
  std::optional<int> limit = machine;
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    tighten(limit, CPU_COUNT(&allowed));
#endif
  return limit.value_or(1);
}

std::optional<int> environment_threads() {
  std::optional<int> limit;
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
                           "VECLIB_MAXIMUM_THREADS"}) {
    if (const char* text = std::getenv(name)) tighten(limit, std::strtod(text, nullptr));
  }
  return limit;
}

}  // namespace causalgp
