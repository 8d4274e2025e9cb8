// The command, and files of jobs.

#include <ostream>

#include "bindings.hpp"
#include "cli/batch_report.hpp"
#include "core/fail.hpp"
#include "devices.hpp"
#include "jobs/tables.hpp"

namespace pliant::python {
namespace {

using cli::BatchReport;
using cli::JobsFile;
using cli::report_line;

/// Jobs with their lines of the report.
using Lines = std::vector<std::pair<std::size_t, std::string>>;

jobs::Table table_of(cli::BatchCommand& command) {
  jobs::Table table;
  cli::declare(table, command);
  jobs::declare(table, command.common);
  return table;
}

/// The options that a `pliant batch` line gives, and whether it is to be quiet.
std::pair<Words, bool> parse_batch(jobs::Strings arguments) {
  arguments.insert(arguments.begin(), "batch");
  std::optional<cli::Invocation> invocation = cli::Parser().parse(arguments, cli::standard_console());
  if (!invocation) fail("a batch needs a jobs file");
  cli::BatchCommand blank;
  const jobs::Table defaults = table_of(blank);
  Words options;
  for (const jobs::Table given = table_of(*invocation->batch); const jobs::Option& row : given.rows()) {
    if (row.get() != defaults.find(row.name)->get()) options[row.keyword()] = row.get();
  }
  return {options, invocation->verbosity == cli::Verbosity::kQuiet};
}

/// `folder` is where the options' paths start, if not in the working one.
cli::BatchCommand batch_command(const Words& options, const std::optional<std::filesystem::path>& folder) {
  cli::BatchCommand command;
  const jobs::Table table = table_of(command);
  fill(table, options);
  if (folder) jobs::root_paths(table, *folder);
  return command;
}

/// The jobs that ended; and, if the GPU has been lost, the suspects and the jobs that were not run.
std::tuple<Lines, Lines, Lines> run_task(JobsFile& self, const std::vector<std::size_t>& jobs) {
  if (kernels::cuda::loss().empty()) self.require_backend();
  Lines ended;
  Lines suspects;
  Lines stranded;
  std::set<std::size_t> left(jobs.begin(), jobs.end());
  const auto add = [&](Lines& lines, std::size_t job, const BatchResult& result) {
    lines.emplace_back(job, report_line(self, job, result));
    left.erase(job);
  };
  const batch::Listener listener = [&](std::size_t job, const BatchResult& result) {
    add(ended, job, result);
  };
  for (const auto& [job, result] : self.batch.run(jobs, listener)) add(suspects, job, result);
  while (!left.empty()) add(stranded, *left.begin(), batch::stranded());
  return {ended, suspects, stranded};
}

}  // namespace

void bind_command(nb::module_& module) {
  module.def("run_as_program", cli::run_as_program, "arguments"_a, nb::call_guard<nb::gil_scoped_release>());
  module.def("is_gpu_lost", [] { return !kernels::cuda::loss().empty(); });
  module.def("parse_batch", parse_batch, "arguments"_a);

  nb::class_<JobsFile>(module, "Batch")
      .def(
          "__init__",
          [](JobsFile* self, const Words& options, const std::optional<std::filesystem::path>& folder) {
            new (self) JobsFile(batch_command(options, folder));
          },
          "options"_a, "folder"_a = nb::none(), Unlocked())
      .def_prop_ro("chosen", [](const JobsFile& self) { return self.batch.chosen(); })
      .def("digest", &JobsFile::digest, Unlocked())
      .def("require_backend", &JobsFile::require_backend, Unlocked())
      .def(
          "likeness",
          [](const JobsFile& self, std::size_t job) {
            const std::string& text = self.batch.entries().at(job).likeness;
            return nb::bytes(text.data(), text.size());
          },
          "job"_a)
      .def(
          "needs", [](const JobsFile& self, std::size_t job) { return self.batch.entries().at(job).needs; },
          "job"_a)
      .def(
          "failure",
          [](const JobsFile& self, std::size_t job, const std::string& error) {
            return report_line(self, job, batch::failure(error, jobs::kFailed));
          },
          "job"_a, "error"_a)
      .def(
          "orphaned",
          [](const JobsFile& self, std::size_t job, std::size_t need) {
            return report_line(self, job, batch::orphaned(self.batch.entries().at(need)));
          },
          "job"_a, "need"_a)
      .def("run", run_task, "jobs"_a, Unlocked());

  nb::class_<BatchReport>(module, "Report")
      .def(
          "__init__",
          [](BatchReport* self, JobsFile& file, bool silent, bool quiet) {
            static thread_local std::ostream unheard(nullptr);
            new (self)
                BatchReport(file, silent ? cli::Console{unheard, unheard} : cli::standard_console(), quiet);
          },
          "batch"_a, "silent"_a, "quiet"_a, nb::keep_alive<1, 2>(), Unlocked())
      .def("add", &BatchReport::add, "job"_a, "line"_a)
      .def(
          "run_all",
          [](BatchReport& self) {
            if (!self.run()) self.give_up();
          },
          Unlocked())
      .def_prop_ro("lines", &BatchReport::lines)
      .def("interrupt", &BatchReport::interrupt, Unlocked())
      .def("finish", [](BatchReport& self) { self.finish(); }, Unlocked());
}

}  // namespace pliant::python
