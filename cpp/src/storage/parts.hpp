// The parts of a model as bytes. Each writer stands beside its reader, and a reader checks what it indexes
// with. `columns` is the number that the part will be given.
#pragma once

#include "belief/belief.hpp"
#include "causalgp/model.hpp"
#include "causalgp/posterior.hpp"
#include "search/regression.hpp"
#include "storage/archive.hpp"
#include "weights/basis.hpp"

namespace causalgp {

void write_summary(ArchiveWriter& out, const FitSummary& summary);
FitSummary read_summary(ArchiveReader& in);

void write_term(ArchiveWriter& out, const Term& term);
Term read_term(ArchiveReader& in, Index columns);

void write_regression(ArchiveWriter& out, const Regression& regression);
Regression read_regression(ArchiveReader& in, Index columns, Index arms, Index periods);

void write_covariance(ArchiveWriter& out, const Covariance& prior);
Covariance read_covariance(ArchiveReader& in);

void write_exact(ArchiveWriter& out, const ExactPosterior& posterior);
std::shared_ptr<const ExactPosterior> read_exact(ArchiveReader& in, Index columns);

void write_basis(ArchiveWriter& out, const Basis& basis);
std::shared_ptr<const Basis> read_basis(ArchiveReader& in, Index columns, Index periods);

// The reader of Belief::write.
std::shared_ptr<const Belief> read_belief(ArchiveReader& in, Index columns, Index arms, Index periods,
                                          int depth = 0);

}  // namespace causalgp
