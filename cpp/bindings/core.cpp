// causalgp._core: converts arrays for causalgp/model.hpp, and releases the GIL around it.
#include <pybind11/eigen.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstring>

#include "causalgp/model.hpp"
#include "causalgp/posterior.hpp"
#include "causalgp/runtime.hpp"
#include "host.hpp"

namespace py = pybind11;
using namespace causalgp;  // NOLINT(google-build-using-namespace)

namespace {

// A method as a function that also takes the number of threads.
template <typename Result, typename... Arguments>
auto threaded(Result (Model::*method)(Arguments...) const) {
  return [method](const Model& model, Arguments... arguments, int threads) {
    return interruptibly(threads, [&] { return (model.*method)(arguments...); });
  };
}

template <typename Routine>
void take_routine(const py::dict& capsules, const char* name, Routine& routine) {
  const py::capsule capsule = capsules[name];
  if (std::strstr(capsule.name(), ", int *") == nullptr) {
    throw py::import_error("causalgp needs a SciPy whose BLAS takes 32-bit integers");
  }
  routine = reinterpret_cast<Routine>(capsule.get_pointer());
}

// SciPy's BLAS and LAPACK, so that a wheel links none.
void use_scipy_routines() {
  const py::dict capsules;
  for (const char* name : {"scipy.linalg.cython_blas", "scipy.linalg.cython_lapack"})
    capsules.attr("update")(py::module_::import(name).attr("__pyx_capi__"));
  Lapack routines;
  take_routine(capsules, "dgemm", routines.gemm);
  take_routine(capsules, "dsyrk", routines.syrk);
  take_routine(capsules, "dtrmm", routines.trmm);
  take_routine(capsules, "dtrsm", routines.trsm);
  take_routine(capsules, "dpotrf", routines.potrf);
  routines.swap_threads = find_thread_control(routines);
  use_lapack(std::move(routines));
}

Model fit(const Table& x, const VectorView& treatment, const VectorView& y, Options options,
          const Roles& roles, const py::object& optimizer, int threads, const py::object& progress) {
  if (!optimizer.is_none()) {
    options.optimizer = [&optimizer](Objective& objective, const Vector& start) {
      const py::gil_scoped_acquire acquire;
      const py::object lent = py::cast(objective, py::return_value_policy::reference);
      auto [theta, history, converged] =
          optimizer(lent, start).cast<std::tuple<Vector, std::vector<double>, bool>>();
      return Minimum{std::move(theta), std::move(history), converged};
    };
  }
  return interruptibly(threads, [&] { return Model::fit(x, treatment, y, options, roles); }, progress);
}

Model from_bytes(const py::bytes& bytes) {
  const std::string_view view = bytes;
  return interruptibly(0, [&] { return Model::from_bytes(view); });
}

void bind_objective(py::module_& module) {
  py::class_<Objective>(module, "Objective")
      .def(py::init([](const Table& x, const VectorView& treatment, const VectorView& y,
                       const std::string& kernel, double evidence, double risk, double prior) {
        return interruptibly(
            0, [&] { return make_objective(x, treatment, y, kernel, {evidence, risk, prior}); });
      }))
      .def("evaluate",
           [](Objective& objective, const VectorView& theta, int threads) {
             Evaluation at = interruptibly(threads, [&] { return objective(theta); });
             return std::pair(at.value, std::move(at.gradient));
           })
      .def("minimize",
           [](Objective& objective, const VectorView& start, int max_evaluations, bool precondition,
              int threads) {
             Minimum minimum = interruptibly(
                 threads, [&] { return minimize(objective, start, {max_evaluations, 0, precondition}); });
             return std::pair(std::move(minimum.theta), std::move(minimum.history));
           })
      .def("posterior",
           [](Objective& objective, const Vector& theta, const Matrix& x) {
             const ExactPosterior posterior(objective.covariance(), theta, objective.blocks()[0]);
             return std::pair(posterior.mean(x), posterior.variance(x, {-1, 1}));
           })
      .def("observations",
           [](Objective& objective) {
             const Observations& data = objective.blocks()[0];
             return std::tuple(data.x, data.y, data.controls);
           })
      .def_property_readonly("rows", &Objective::rows)
      .def_property_readonly("initial_theta",
                             [](const Objective& o) { return o.covariance().initial_theta(); })
      .def_property_readonly("kinds", [](const Objective& objective) {
        std::vector<int> kinds;
        for (const ParameterKind kind : objective.covariance().kinds())
          kinds.push_back(static_cast<int>(kind));
        return kinds;
      });
}

void bind_values(py::module_& module) {
  py::enum_<Tuning>(module, "Tuning")
      .value("auto", Tuning::kAuto)
      .value("risk", Tuning::kRisk)
      .value("evidence", Tuning::kEvidence);
  py::enum_<Inference>(module, "Inference")
      .value("auto", Inference::kAuto)
      .value("exact", Inference::kExact)
      .value("approximate", Inference::kApproximate);
  py::enum_<Measure>(module, "Measure")
      .value("restricted_mean", Measure::kRestrictedMean)
      .value("survival", Measure::kSurvival);
  py::class_<Options>(module, "Options")
      .def(py::init<>())
      .def_readwrite("kernel", &Options::kernel)
      .def_readwrite("objective", &Options::objective)
      .def_readwrite("inference", &Options::inference)
      .def_readwrite("max_evaluations", &Options::max_evaluations)
      .def_readwrite("seed", &Options::seed)
      .def_readwrite("total_rows", &Options::total_rows)
      .def_readwrite("outcome", &Options::outcome)
      .def_readwrite("arms", &Options::arms)
      .def_readwrite("arm_rows", &Options::arm_rows)
      .def_readwrite("total_clusters", &Options::total_clusters);
  py::class_<Roles>(module, "Roles").def(py::init<Vector, Vector, Vector, Vector>());
  py::class_<OutcomeBands>(module, "OutcomeBands")
      .def_readonly("outcomes", &OutcomeBands::outcomes)
      .def_readonly("lower", &OutcomeBands::lower)
      .def_readonly("upper", &OutcomeBands::upper);
  py::class_<Effects>(module, "Effects")
      .def_readwrite("outcomes", &Effects::outcomes)
      .def_readwrite("effect", &Effects::effect)
      .def_readwrite("lower", &Effects::lower)
      .def_readwrite("upper", &Effects::upper)
      .def_readwrite("probability_positive", &Effects::probability_positive);
  py::class_<Moments>(module, "Moments")
      .def_readonly("mean", &Moments::mean)
      .def_readonly("covariance", &Moments::covariance)
      .def_readonly("sampling_covariance", &Moments::sampling_covariance);
  py::class_<FitSummary>(module, "FitSummary")
      .def_readonly("structures", &FitSummary::structures)
      .def_readonly("weights", &FitSummary::weights)
      .def_readonly("history", &FitSummary::history)
      .def_readonly("converged", &FitSummary::converged)
      .def_readonly("jitter", &FitSummary::jitter);
}

void bind_model(py::module_& module) {
  const auto to_bytes = [](const Model& model) { return py::bytes(model.to_bytes()); };
  py::class_<Model>(module, "Model")
      .def_static("fit", &fit)
      .def_static("pooled", &Model::pooled)
      .def("at", &Model::at)
      .def("compare", &Model::compare)
      .def("shareable", &Model::shareable)
      .def("potential_outcomes", threaded(&Model::potential_outcomes))
      .def("outcome_bands", threaded(&Model::outcome_bands))
      .def("probability_best", threaded(&Model::probability_best))
      .def("propensity", threaded(&Model::propensity))
      .def("absent_arms", threaded(&Model::absent_arms))
      .def("outside_overlap", threaded(&Model::outside_overlap))
      .def("outcome_sums", threaded(&Model::outcome_sums))
      .def("averages", threaded(&Model::averages))
      .def("robust_scores", threaded(&Model::robust_scores))
      .def("effects", threaded(&Model::effects))
      .def("effect_draws", threaded(&Model::effect_draws))
      .def("drivers", threaded(&Model::drivers))
      .def("summarize", threaded(&Model::summarize))
      .def("updated", threaded(&Model::updated))
      .def("reconditioned", threaded(&Model::reconditioned))
      .def_property_readonly("needs_pass", &Model::needs_pass)
      .def_property_readonly("outcome", &Model::outcome)
      .def_property_readonly("is_exact", &Model::is_exact)
      .def_property_readonly("summary", &Model::summary)
      .def("to_bytes", to_bytes)
      .def_static("from_bytes", &from_bytes)
      .def(py::pickle(to_bytes, &from_bytes));
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  translate_input_errors();
  use_scipy_routines();
  module.attr("PILOT_ROWS") = kPilotRows;
  module.attr("DEFAULT_KERNEL") = kDefaultKernel;
  module.def("pilot_sizes", &pilot_sizes);
  module.def("draw_ranks", &draw_ranks);
  bind_objective(module);
  bind_values(module);
  bind_model(module);
}
