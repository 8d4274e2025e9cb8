// The command, and batches.

#include <nanobind/stl/tuple.h>

#include <ostream>

#include "batch/batch.hpp"
#include "bindings.hpp"
#include "core/fail.hpp"
#include "devices.hpp"

namespace pliant::python {
namespace {

using batch::Batch;
using batch::Outcome;
using batch::Report;

/// Jobs with their lines of the report.
using Lines = std::vector<std::pair<std::size_t, std::string>>;

/// `folder` is where the arguments' paths start, if not in the working one.
cli::Invocation parse_batch(cli::Strings arguments, const std::optional<std::filesystem::path>& folder) {
  arguments.insert(arguments.begin(), "batch");
  const std::optional<cli::Invocation> invocation =
      cli::Parser(folder).parse(arguments, cli::standard_console());
  if (!invocation) fail("a batch needs a jobs file");
  return *invocation;
}

/// The jobs that ended; and, if the GPU has been lost, the suspects and the jobs that were not run.
std::tuple<Lines, Lines, Lines> run_task(Batch& self, const std::vector<std::size_t>& jobs) {
  if (kernels::cuda::loss().empty()) self.require_backend();
  Lines ended;
  Lines suspects;
  Lines stranded;
  std::set<std::size_t> left(jobs.begin(), jobs.end());
  const auto add = [&](Lines& lines, std::size_t job, const Outcome& outcome) {
    lines.emplace_back(job, outcome.to_json(self.jobs()[job]));
    left.erase(job);
  };
  const batch::Listener listener = [&](std::size_t job, const Outcome& outcome) { add(ended, job, outcome); };
  for (const auto& [job, outcome] : self.run(jobs, listener)) add(suspects, job, outcome);
  while (!left.empty()) add(stranded, *left.begin(), batch::stranded());
  return {ended, suspects, stranded};
}

}  // namespace

void bind_command(nb::module_& module) {
  module.def("run_as_program", cli::run_as_program, "arguments"_a, nb::call_guard<nb::gil_scoped_release>());
  module.def("is_gpu_lost", [] { return !kernels::cuda::loss().empty(); });

  nb::class_<Batch>(module, "Batch")
      .def(
          "__init__",
          [](Batch* self, const cli::Strings& arguments, const std::optional<std::filesystem::path>& folder) {
            new (self) Batch(parse_batch(arguments, folder));
          },
          "arguments"_a, "folder"_a = nb::none(), Unlocked())
      .def_prop_ro("chosen", &Batch::chosen)
      .def("digest", &Batch::digest, Unlocked())
      .def(
          "kinship",
          [](const Batch& self, std::size_t job) { return self.jobs().at(job).invocation.kinship; }, "job"_a)
      .def(
          "needs", [](const Batch& self, std::size_t job) { return self.jobs().at(job).needs; }, "job"_a)
      .def(
          "failure",
          [](const Batch& self, std::size_t job, const std::string& error) {
            return Outcome::failed(error, cli::kFailed).to_json(self.jobs().at(job));
          },
          "job"_a, "error"_a)
      .def(
          "orphaned",
          [](const Batch& self, std::size_t job, std::size_t need) {
            return batch::orphaned(self.jobs().at(need)).to_json(self.jobs().at(job));
          },
          "job"_a, "need"_a)
      .def("run", run_task, "jobs"_a, Unlocked())
      .def(
          "run_all",
          [](Batch& self, Report& report) {
            self.require_backend();
            if (!report.run(self)) report.give_up();
          },
          "report"_a, Unlocked());

  nb::class_<Report>(module, "Report")
      .def(
          "__init__",
          [](Report* self, const Batch& batch, bool silent) {
            static thread_local std::ostream unheard(nullptr);
            new (self) Report(batch, silent ? cli::Console{unheard, unheard} : cli::standard_console());
          },
          "batch"_a, "silent"_a, nb::keep_alive<1, 2>(), Unlocked())
      .def(
          "add",
          [](Report& self, std::size_t job, const std::string& line) {
            const Outcome outcome = Outcome::from_json(line);
            self.add(job, outcome);
            return outcome.status != Outcome::Status::kFailed;
          },
          "job"_a, "line"_a)
      .def_prop_ro("lines", &Report::lines)
      .def("finish", [](Report& self) { self.finish(); }, Unlocked());
}

}  // namespace pliant::python
