// The whole library.
#pragma once

#include "causalgp/matching.hpp"
#include "causalgp/model.hpp"
#include "causalgp/policy.hpp"
#include "causalgp/posterior.hpp"
#include "causalgp/runtime.hpp"
