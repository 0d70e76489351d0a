#include <atomic>
#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>

#include "causalgp/runtime.hpp"
#include "cores.hpp"
#include "parallel.hpp"

namespace causalgp::test {
namespace {

// Plain writes, read by the caller afterwards: a race here is the pool's.
std::ptrdiff_t nested_sum() {
  std::vector<std::ptrdiff_t> sums(10);
  parallel_for(10, [&](std::ptrdiff_t i) {
    std::vector<std::ptrdiff_t> terms(10);
    parallel_for(10, [&](std::ptrdiff_t j) { terms[j] = (10 * i) + j; });
    sums[i] = std::accumulate(terms.begin(), terms.end(), std::ptrdiff_t{0});
  });
  return std::accumulate(sums.begin(), sums.end(), std::ptrdiff_t{0});
}

std::size_t threads_used() {
  std::mutex mutex;
  std::set<std::thread::id> seen;
  parallel_for(40, [&](std::ptrdiff_t) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    const std::scoped_lock lock(mutex);
    seen.insert(std::this_thread::get_id());
  });
  return seen.size();
}

}  // namespace

TEST_CASE("nested loops run every task and pass on errors") {
  const Execution execution(4);
  for (int repeat = 0; repeat < 50; ++repeat) REQUIRE(nested_sum() == 4950);
  const auto fail_at_five = [](std::ptrdiff_t i) {
    if (i == 5) throw std::runtime_error("fifth");
  };
  CHECK_THROWS_WITH(parallel_for(3, [&](std::ptrdiff_t) { parallel_for(8, fail_at_five); }), "fifth");
  CHECK(nested_sum() == 4950);
}

TEST_CASE("callers on several threads share the pool and restore the BLAS's setting") {
  int setting = 3;
  Lapack routines;
  routines.swap_threads = [&](int threads) { return std::exchange(setting, threads); };
  use_lapack(routines);
  std::vector<std::ptrdiff_t> sums(4);
  std::vector<std::thread> callers(4);
  for (int i = 0; i < 4; ++i) {
    callers[i] = std::thread([&, i] {
      for (int repeat = 0; repeat < 20; ++repeat) {
        const Execution execution(i);
        sums[i] += nested_sum();
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
  use_lapack({});
  CHECK(sums == std::vector<std::ptrdiff_t>(4, 99000));
  CHECK(setting == 3);
}

TEST_CASE("a poll that throws stops tasks that would never end") {
  const Execution execution(3, [](int /*evaluations*/) { throw std::runtime_error("stop"); });
  const auto forever = [](std::ptrdiff_t) {
    while (true) {
      count_evaluation();
      stop_if_asked();
    }
  };
  CHECK_THROWS_WITH(parallel_for(100, forever), "stop");
}

TEST_CASE("without a BLAS to ask the pool obeys the environment") {
  for (const char* name : {"OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "BLIS_NUM_THREADS"}) {
    setenv(name, "1", 1);
    CHECK(threads_used() == 1);
    unsetenv(name);
  }
}

TEST_CASE("a container's quota is the least on the way up from the process's group") {
  namespace fs = std::filesystem;
  const fs::path root = fs::current_path() / "quota";
  fs::remove_all(root);
  const auto write = [&](const char* path, const char* text) {
    fs::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text;
  };
  CHECK(!quota_cores(root));
  write("proc/self/cgroup", "0::/jobs/mine\n");
  write("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
  CHECK(!quota_cores(root));
  write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  CHECK(quota_cores(root) == 3);

  write("proc/self/cgroup", "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(!quota_cores(root));
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  CHECK(quota_cores(root) == 1);
}

}  // namespace causalgp::test
