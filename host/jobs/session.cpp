#include "pliant/session.hpp"

#include "cpu/threads.hpp"
#include "device/backend.hpp"
#include "device/choice.hpp"
#include "files/folder_index.hpp"
#include "jobs/run.hpp"

namespace pliant {
namespace jobs {
namespace {

Outcome attempt(const JobTable& checked, Workbench& workbench, const Observer& observer, const Notes& notes) {
  const JobOptions& common = common_of(checked.job);
  // A batch has a log of its own open, for its journal.
  io::FileLog own;
  io::FileLog& files = io::FileLogScope::current() != nullptr ? *io::FileLogScope::current() : own;
  const io::FileLogScope scope(&files);
  io::FolderIndex own_index;
  const io::FolderIndexScope index(
      io::FolderIndexScope::current() != nullptr ? io::FolderIndexScope::current() : &own_index);
  Context context(command_of(checked.job), common, workbench, observer);
  context.note(notes);
  context.protect(files_of(checked.table, Option::Role::kInput),
                  files_of(checked.table, Option::Role::kOutput));
  kernels::cpu::Threads(thread_count(common.execution())).run([&] {
    std::visit([&](const auto& job) { execute(job, context); }, checked.job);
  });
  Outcome outcome = context.finish();
  for (const auto& [path, stamp] : files.read) {
    if (stamp.size != io::FileStamp::kAbsent) outcome.read.push_back(path);
  }
  outcome.written = files.written;
  return outcome;
}

}  // namespace

Outcome run(const Job& job, Workbench& workbench, const Observer& observer) {
  JobTable checked(job);
  validate(checked.table, JobTable(blank_jobs()[job.index()]).table);
  JobOptions& common = common_of(checked.job);
  // A backend that is missing fails before any work.
  if (common.backend != Backend::kAuto) workbench.choose(common.execution(), {});
  try {
    return attempt(checked, workbench, observer, {});
  } catch (const DeviceError& error) {
    if (common.backend != Backend::kAuto) throw;
    workbench.release_memory();
    common.backend = Backend::kCpu;
    return attempt(checked, workbench, observer, {fallback_note(error.what())});
  }
}

}  // namespace jobs

struct Session::State {
  explicit State(std::size_t cache) : plans(cache) {}

  jobs::Plans plans;
  jobs::Workbench workbench{plans};
};

Session::Session(std::size_t cache) : state_(std::make_unique<State>(cache)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Outcome Session::run(const Job& job, const Observer& observer) {
  return jobs::run(job, state_->workbench, observer);
}

}  // namespace pliant
