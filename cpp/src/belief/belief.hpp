// A Gaussian posterior of the latent values: one for each arm and period, at any covariates.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "causalgp/types.hpp"
#include "random.hpp"

namespace causalgp {

class ArchiveWriter;

// One combination of each row's latent values: for each arm, rows x periods. One row stands for all, and an
// empty matrix for zeros.
using Loadings = std::vector<Matrix>;

// `count` sums over rows, of each of some arms' latent values.
struct Sums {
  std::vector<Index> arms;
  Index count;

  // The weights of arms[position] at some rows: size x (count × periods), period after period.
  std::function<Matrix(Index position, Index start, Index size)> weights;
};

struct Gaussian {
  Vector mean;
  Matrix covariance;
};

// The Gaussian with a mixture's mean and covariance, so disagreement between its parts widens it.
Gaussian mix(const std::vector<Gaussian>& parts, const Vector& weights);

// Immutable, and safe to share between threads.
class Belief {
 public:
  // The belief at some rows, which must outlive it. It works on the calling thread, so ask in chunks.
  class Marginals {
   public:
    virtual ~Marginals() = default;
    virtual Matrix mean(Index arm) const = 0;  // rows x periods
    virtual Vector variance(const Loadings& loadings) const = 0;
  };

  virtual ~Belief() = default;

  virtual std::unique_ptr<Marginals> marginals(const MatrixView& x) const = 0;

  // The first arm's sums, and then the next arm's.
  virtual Gaussian sums(const MatrixView& x, const Sums& sums) const = 0;

  // Joint deviations from the mean: a row for each draw, and the rows of x for one loading after another.
  virtual Matrix deviations(const MatrixView& x, const std::vector<Loadings>& loadings, Index count,
                            Random& random) const = 0;

  // Starts with the name by which `read_belief` knows it.
  virtual void write(ArchiveWriter& out) const = 0;
};

// Rows at a time for `marginals`: enough to repay its set-up, and few enough to stay in cache.
inline constexpr Index kMarginalRows = 256;

// A loading's entries summed over the periods, for each of `rows` rows.
Vector total_loading(const Matrix& loading, Index rows);

Matrix normal_draws(Index rows, Index columns, Random& random);

// A row for each draw. The covariance may be singular.
Matrix gaussian_deviations(const Matrix& covariance, Index count, Random& random);

}  // namespace causalgp
