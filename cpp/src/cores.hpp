// How many cores this process may use.
#pragma once

#include <filesystem>
#include <optional>

namespace causalgp {

// The machine's cores, less those that the process's affinity or its container's quota withholds.
int available_cores();

// The least of the thread counts that the environment gives to BLAS libraries, as joblib and Dask do in
// their workers.
std::optional<int> environment_threads();

// The CPU quota of the process's Linux control groups, in cores, rounded up. `root` is the file system's.
std::optional<int> quota_cores(const std::filesystem::path& root = "/");

}  // namespace causalgp
