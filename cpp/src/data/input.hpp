// A caller's rows, as they were given.
#pragma once

#include <vector>

#include "causalgp/model.hpp"

namespace causalgp {

struct Input {
  const Table& x;
  const VectorView& treatment;
  const VectorView& y;
  const Roles& roles;

  Index rows() const { return y.size(); }
  Index arm(Index row) const { return static_cast<Index>(treatment[row]); }

  // Throws unless the sizes agree and every value suits its role.
  void check(Index arms) const;
};

void require_finite(const Table& x);

// The chosen entries of a role, or that many of `otherwise` if the role is absent.
Vector role_values(const Vector& role, const std::vector<Index>& rows, double otherwise);

}  // namespace causalgp
