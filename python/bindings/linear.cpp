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

/// The same of matrices × rows, or matrices × rows × columns.
ColumnView view_stacked(nb::handle array, bool one_column) {
  ColumnView view = view_columns(array);
  if (one_column) view.rows *= std::exchange(view.columns, 1);
  return view;
}

void bind_batches(nb::module_& module) {
  nb::class_<LinearBatch>(module, "LinearBatch")
      .def(
          "__init__",
          [](LinearBatch* self, const LinearSystem& system, nb::handle values, int device) {
            const ColumnView view = view_columns(values);
            const Unlock unlocked;
            new (self) LinearBatch(system, view, device, DeviceArray::stream());
          },
          "system"_a, "values"_a, "device"_a)
      .def("workload", &LinearBatch::workload, "columns"_a);
  nb::class_<LinearBatchWorkspace>(module, "LinearBatchWorkspace")
      .def(nb::init<const LinearBatch&, const Execution&>(), "batch"_a, "execution"_a, Unlocked())
      .def(
          "solve",
          [](LinearBatchWorkspace& self, nb::handle b, nb::handle x, bool one_column) {
            const std::array views{view_stacked(b, one_column), view_stacked(x, one_column)};
            const Unlock unlocked;
            self.solve(views[0], views[1], DeviceArray::stream());
          },
          "b"_a, "x"_a, "one_column"_a)
      .def(
          "value_gradient",
          [](LinearBatchWorkspace& self, nb::handle adjoint, nb::handle x, nb::handle gradient,
             bool one_column) {
            const std::array views{view_stacked(adjoint, one_column), view_stacked(x, one_column),
                                   view_columns(gradient)};
            const Unlock unlocked;
            self.value_gradient(views[0], views[1], views[2], DeviceArray::stream());
          },
          "adjoint"_a, "x"_a, "gradient"_a, "one_column"_a);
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
      .def_prop_ro("entries", &LinearSystem::entries)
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
  bind_batches(module);
}

}  // namespace pliant::python
