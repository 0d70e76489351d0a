// The migration of version-1 bytes into today's parts. The result gives the answers that they gave.
#pragma once

#include "model/state.hpp"
#include "storage/archive.hpp"

namespace causalgp {

// From just after the format's number.
Model::State read_version1(ArchiveReader& in);

}  // namespace causalgp
