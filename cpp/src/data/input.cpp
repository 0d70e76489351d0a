#include "data/input.hpp"

#include <string>

namespace causalgp {
namespace {

bool are_whole_below(const VectorView& values, double bound) {
  return (values.array() >= 0 && values.array() < bound && values.array() == values.array().floor()).all();
}

void check_role(const char* name, const Vector& role, Index rows, bool valid, const char* rule) {
  if (role.size() != 0 && role.size() != rows) {
    throw InputError("x has " + std::to_string(rows) + " rows and " + name + " " +
                     std::to_string(role.size()));
  }
  if (!valid || !role.allFinite()) throw InputError(std::string(name) + " must be " + rule);
}

}  // namespace

void require_finite(const Table& x) {
  // Along the stride that is contiguous, whichever that is.
  const Index finite = x.innerStride() <= x.outerStride() ? x.array().isFinite().count()
                                                          : x.transpose().array().isFinite().count();
  if (finite < x.size())
    throw InputError("x holds " + std::to_string(x.size() - finite) + " missing or infinite values");
}

void Input::check(Index arms) const {
  constexpr double kMostClusters = 1e7;
  if (treatment.size() != x.rows() || y.size() != x.rows()) {
    throw InputError("x has " + std::to_string(x.rows()) + " rows, the treatment " +
                     std::to_string(treatment.size()) + " and the outcome " + std::to_string(y.size()));
  }
  if (x.cols() > kMaxColumns) {
    throw InputError("x has " + std::to_string(x.cols()) + " columns; the limit is " +
                     std::to_string(kMaxColumns));
  }
  require_finite(x);
  if (!y.allFinite()) throw InputError("the outcome holds a missing or infinite value");
  if (!are_whole_below(treatment, static_cast<double>(arms))) {
    throw InputError(arms == 2 ? "the treatment must be 0 or 1, unless Options::arms allows more"
                               : "the treatment must be a whole number below " + std::to_string(arms));
  }
  check_role("the event", roles.event, rows(), are_whole_below(roles.event, 2),
             "0 or 1: competing risks are not modelled");
  check_role("the exposure", roles.exposure, rows(), (roles.exposure.array() > 0).all(), "positive");
  check_role("the weight", roles.weight, rows(), (roles.weight.array() >= 0).all(),
             "finite and not negative");
  check_role("the cluster", roles.cluster, rows(), are_whole_below(roles.cluster, kMostClusters),
             "a whole number from 0, and below ten million");
}

Vector role_values(const Vector& role, const std::vector<Index>& rows, double otherwise) {
  if (role.size() == 0) return Vector::Constant(static_cast<Index>(rows.size()), otherwise);
  return role(rows);
}

}  // namespace causalgp
