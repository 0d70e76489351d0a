#pragma once

#include "causalgp/runtime.hpp"

namespace causalgp {

// The routines in use.
const Lapack& routines();

}  // namespace causalgp
