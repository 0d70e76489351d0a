#pragma once

#include <cstddef>

namespace causalgp {

// Throws InputError if this many rows x rows matrices would not fit in the machine's or the container's
// memory.
void require_memory(double matrices, std::ptrdiff_t rows);

}  // namespace causalgp
