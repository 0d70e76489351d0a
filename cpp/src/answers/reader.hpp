// Puts a view's question to the belief. Arms are counted as the view counts them.
#pragma once

#include "model/state.hpp"

namespace causalgp {

class Reader {
 public:
  // The answers at a chunk of rows, which must outlive it.
  class Rows {
   public:
    // `clusters` is empty, or names each row's.
    Rows(const Reader& reader, const MatrixView& z, const VectorView& clusters, bool with_influence);

    const Matrix& latent(Index arm) const { return latent_[arm]; }  // With the offset.
    const Functional::Reading& reading(Index arm) const { return readings_[arm]; }

    // Of the sum of the arms' indices, with these factors.
    Loadings loadings(const Vector& factors) const;
    Vector variance(const Vector& factors) const;

    Vector outcome(Index arm) const;
    Vector slope(Index arm) const;  // Of the outcome in the index.

   private:
    const Reader& reader_;
    std::unique_ptr<Belief::Marginals> marginals_;
    Vector clusters_;
    std::vector<Matrix> latent_;
    std::vector<Functional::Reading> readings_;
    Matrix averaged_variances_;  // Zeros, unless the functional averages over the belief.
  };

  Reader(const Model::State& state, const Model::Question& question);

  const Model::State& state() const { return state_; }
  const Functional& functional() const { return *functional_; }
  const std::vector<Index>& model_arms() const { return arms_; }
  Index arms() const { return static_cast<Index>(arms_.size()); }

  void require_two_arms() const;

  // Checks x and `clusters`, and calls visit(rows, start) on chunks, in parallel.
  void for_each_chunk(const Table& x, const Vector& clusters,
                      const std::function<void(const Rows&, Index)>& visit) const;

 private:
  const Model::State& state_;
  std::unique_ptr<Functional> functional_;
  std::vector<Index> arms_;
};

// The z for which ±z standard deviations cover 1 − alpha.
double critical_value(double alpha);

}  // namespace causalgp
