// A user's own linear systems.

#include "pliant/linear.hpp"

#include "bindings.hpp"

namespace pliant::python {
namespace {

/// Of a vector or a matrix on either side, which the package has made contiguous.
ColumnView view_columns(nb::handle array) {
  if (nb::isinstance<DeviceArray>(array)) return nb::cast<const DeviceArray&>(array).columns();
  return columns_of(nb::cast<nb::ndarray<nb::numpy, nb::ro, nb::c_contig, nb::device::cpu>>(array, false),
                    Place::kHost);
}

}  // namespace

void bind_linear(nb::module_& module) {
  nb::class_<LinearSystem>(module, "LinearSystem")
      .def(
          "__init__",
          [](LinearSystem* self, std::span<const Index> offsets, std::span<const Index> columns,
             std::span<const double> values,
             Solver solver) { new (self) LinearSystem({offsets, columns, values}, solver); },
          "offsets"_a, "columns"_a, "values"_a, "solver"_a, Unlocked())
      .def("refactored", &LinearSystem::refactored, "values"_a, Unlocked())
      .def_prop_ro("notes", &LinearSystem::notes)
      .def("workload", &LinearSystem::workload, "columns"_a);
  nb::class_<LinearWorkspace>(module, "LinearWorkspace")
      .def(nb::init<const LinearSystem&, const Execution&>(), "system"_a, "execution"_a, Unlocked())
      .def(
          "solve",
          [](LinearWorkspace& self, nb::handle b, nb::handle x, bool refine) {
            const std::array views{view_columns(b), view_columns(x)};
            const Unlock unlocked;
            return self.solve(views[0], views[1], {refine, DeviceArray::stream()}).notes;
          },
          "b"_a, "x"_a, "refine"_a)
      .def(
          "value_gradient",
          [](LinearWorkspace& self, nb::handle adjoint, nb::handle x, std::span<double> gradient) {
            const std::array views{view_columns(adjoint), view_columns(x)};
            const Unlock unlocked;
            self.value_gradient(views[0], views[1], gradient, DeviceArray::stream());
          },
          "adjoint"_a, "x"_a, "gradient"_a);
}

}  // namespace pliant::python
