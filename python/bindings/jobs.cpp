// The tables of options, and sessions.

#include "bindings.hpp"
#include "cli/grammar.hpp"
#include "core/fail.hpp"
#include "jobs/tables.hpp"
#include "pliant/session.hpp"

namespace pliant::python {
namespace {

using jobs::Option;

/// What the package needs of a row, which does not outlive its object.
struct Keyword {
  std::string name;
  std::string type;
  std::string help;
  std::string group;
  bool is_flag;
  bool is_positional;
  bool is_required;
};

std::vector<Keyword> keywords_of(const jobs::Table& table) {
  std::vector<Keyword> keywords;
  for (const Option& row : table.rows()) {
    if (!row.is_listed) continue;
    keywords.push_back({row.keyword(), row.implied.empty() ? row.type : '[' + row.type + ']', row.described(),
                        row.group, row.arity == Option::Arity::kFlag || row.arity == Option::Arity::kSwitch,
                        row.is_positional, row.is_required});
  }
  return keywords;
}

template <class Value>
std::vector<Keyword> keywords_of(Value value) {
  using jobs::declare;
  jobs::Table table;
  declare(table, value);
  return keywords_of(table);
}

const Job& blank_job(const std::string& command) {
  for (const Job& job : jobs::blank_jobs()) {
    if (jobs::command_of(job) == command) return job;
  }
  fail("there is no job called {}", command);
}

}  // namespace

void fill(const jobs::Table& table, const Words& options) {
  for (const auto& [keyword, words] : options) {
    const Option* const row = table.find(keyword);
    if (row == nullptr) fail("there is no option {}", keyword);
    row->set(words);
  }
}

Notes for_python(Notes notes) {
  for (Note& note : notes) note.assign(jobs::with_keywords(note));
  return notes;
}

void bind_jobs(nb::module_& module) {
  nb::class_<Keyword>(module, "Keyword")
      .def_ro("name", &Keyword::name)
      .def_ro("type", &Keyword::type)
      .def_ro("help", &Keyword::help)
      .def_ro("group", &Keyword::group)
      .def_ro("is_flag", &Keyword::is_flag)
      .def_ro("is_positional", &Keyword::is_positional)
      .def_ro("is_required", &Keyword::is_required);
  module.def("commands", [] {
    std::vector<std::pair<std::string, std::string>> all;
    for (const Job& job : jobs::blank_jobs()) all.emplace_back(jobs::command_of(job), jobs::purpose_of(job));
    return all;
  });
  module.def(
      "job_keywords", [](const std::string& command) { return keywords_of(blank_job(command)); },
      "command"_a);
  module.def("common_keywords", [] { return keywords_of(JobOptions{}); });
  module.def("rigidity_keywords", [] { return keywords_of(RigidityOptions{}); });
  module.def("arap_keywords", [] {
    RigidityOptions options;
    jobs::Table table;
    jobs::declare_sourceless(table, options);
    return keywords_of(table);
  });
  module.def("batch_keywords", [] { return keywords_of(cli::BatchCommand{}); });

  nb::class_<Verification>(module, "Verification")
      .def_ro("frames", &Verification::frames)
      .def_ro("error", &Verification::error);
  nb::class_<Verifier>(module, "Verifier")
      .def(nb::init<std::size_t, std::size_t>(), "count"_a, "total"_a)
      .def_prop_ro("result", &Verifier::result);
  module.attr("default_verified_frames") = kDefaultVerifiedFrames;

  nb::class_<Outcome>(module, "Outcome")
      .def_prop_ro("notes", [](const Outcome& self) { return for_python(self.notes); })
      .def_ro("printed", &Outcome::printed)
      .def_ro("backend", &Outcome::backend)
      .def_ro("device", &Outcome::device)
      .def_ro("frames", &Outcome::frames)
      .def_ro("converged", &Outcome::converged)
      .def_ro("verification", &Outcome::verification)
      .def_ro("read", &Outcome::read)
      .def_ro("written", &Outcome::written)
      .def_ro("compactions", &Outcome::compactions)
      .def_ro("seconds", &Outcome::seconds);
  nb::class_<Session>(module, "Session")
      .def(nb::init<>())
      .def(nb::init<std::size_t>(), "cache"_a)
      .def(
          "run",
          [](Session& self, const std::string& command, const Words& options) {
            jobs::JobTable all(blank_job(command));
            fill(all.table, options);
            return self.run(all.job);
          },
          "command"_a, "options"_a, Unlocked());
}

}  // namespace pliant::python
