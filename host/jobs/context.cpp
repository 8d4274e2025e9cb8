#include "jobs/context.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "device/backend.hpp"
#include "devices.hpp"
#include "files/sequence.hpp"
#include "files/text.hpp"
#include "formats/formats.hpp"
#include "io/assets.hpp"
#include "io/shape_files.hpp"
#include "mesh/appearance.hpp"

namespace pliant::jobs {

namespace fs = std::filesystem;

namespace {

/// What one of several tasks has read and said.
struct Aside {
  io::FileLog files;
  std::vector<std::function<void()>> sayings;
};
using AsideScope = ThreadScope<Aside>;

/// Whether this is such a task, which then keeps `saying` for afterwards.
bool is_put_off(std::function<void()> saying) {
  Aside* const aside = AsideScope::current();
  if (aside != nullptr) aside->sayings.push_back(std::move(saying));
  return aside != nullptr;
}

}  // namespace

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json to_json(const Verification& verification) {
  return {{"frames", verification.frames},
          {"error", verification.frames.empty() ? Json() : Json(verification.error)}};
}

Context::Context(std::string_view command, JobOptions options, Workbench& workbench, const Observer& observer)
    : options_(std::move(options)),
      workbench_(workbench),
      observer_(observer),
      execution_(options_.execution()),
      report_{{"version", 1}, {"command", command}} {
  // A job that chooses none computes nothing.
  execution_.backend = Backend::kCpu;
  if (options_.report.empty()) return;
  if (io::find_format(options_.report) != nullptr) {
    fail("{}: a report is JSON, not a mesh; name it .json", options_.report);
  }
  report_file_ = std::make_unique<io::OutputFile>(options_.report);
}

Context::~Context() = default;

double Context::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Context::protect(const Strings& inputs, const Strings& outputs) {
  outputs_.insert(outputs_.end(), outputs.begin(), outputs.end());
  for (const std::string& input : inputs) {
    Notes ignored;
    for (const fs::path& file : io::expand_sequences({input}, ignored)) {
      inputs_.insert(io::identity_of(file).string());
    }
  }
  const auto refuse = [](const fs::path& file) {
    if (std::error_code error; fs::exists(file, error)) {
      fail("{}: this is also an input; give the output another name", file.string());
    }
  };
  std::set<fs::path> written;
  for (const std::string& output : outputs_) {
    const fs::path identity = io::identity_of(output);
    if (!written.insert(identity).second) fail("{}: two outputs have this name", output);
    if (inputs_.contains(identity.string())) refuse(output);
    const std::optional<io::NumberedName> pattern = io::NumberedName::parse(output);
    if (!pattern) continue;
    const std::string start = (identity.parent_path() / pattern->prefix()).string();
    for (auto input = inputs_.lower_bound(start); input != inputs_.end() && input->starts_with(start);
         ++input) {
      const fs::path file = *input;
      if (file.parent_path() == identity.parent_path() && pattern->number_of(file.filename().string())) {
        refuse(pattern->folder() / file.filename());
      }
    }
  }
}

void Context::protect_shapes(const std::string& output, const Strings& names) {
  // Where the job's arguments told the names, the files have been listed in the pattern's place from the
  // start.
  if (std::erase(outputs_, output) == 0) return;
  Notes ignored;
  const std::vector<fs::path> files = io::shape_files(output, names, ignored);
  protect({}, {files.begin(), files.end()});
}

std::future<void> Context::read_ahead(const std::string& path) const {
  if (thread_count(execution_) == 1) return {};
  // A thread of its own, since one of the pool's could be handed a task that waits for this very mesh.
  return std::async(std::launch::async, [this, path] { std::ignore = mesh(path); });
}

std::future<void> Context::start_gpu_ahead() const {
  if (options_.backend != Backend::kCuda || thread_count(execution_) == 1 || workbench_.is_in_batch()) {
    return {};
  }
  return std::async(std::launch::async,
                    [device = execution_.device] { kernels::cuda::make_current(device); });
}

std::shared_ptr<const Mesh> Context::mesh(const std::string& path) const {
  const auto read = [&] {
    Mesh mesh = stage({"read", path}, [&] { return read_mesh(path); });
    if (!mesh.appearance) return mesh;
    for (const Appearance::Image& image : mesh.appearance->images) io::guard(image.file);
    return mesh;
  };
  return workbench_.plans().get(path, read, [](const Mesh& mesh) {
    // A mesh with a rig keeps its file, which has the vertices again, and their weights.
    return (io::file_of(mesh) ? 4 : 1) * (48 * mesh.vertex_count() + 16 * mesh.corners.size());
  });
}

void Context::use_cache_folder(const std::string& folder) {
  cache_name_ = folder;
  if (!folder.empty()) cache_.emplace(folder);
}

void Context::announce(const Stages::Name& stage) const {
  if (observer_.stage && is_own_thread()) observer_.stage(stage.name, stage.of);
}

void Context::side_by_side(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count == 1) return work(0);
  io::FileLog* const log = io::FileLogScope::current();
  // A task may no more replace an input than the job may.
  std::vector<Aside> asides(
      count,
      {log != nullptr ? io::FileLog{.guarded = log->guarded, .is_recorded = log->is_recorded} : io::FileLog{},
       {}});
  const auto gather = [&] {
    for (const Aside& aside : asides) {
      if (log != nullptr) {
        log->depend_on(aside.files);
        log->written.insert(log->written.end(), aside.files.written.begin(), aside.files.written.end());
      }
      for (const std::function<void()>& saying : aside.sayings) saying();
    }
  };
  try {
    share_out(count, [&](std::size_t k) {
      const AsideScope scope(&asides[k]);
      const io::FileLogScope files(&asides[k].files);
      work(k);
    });
  } catch (...) {
    gather();
    throw;
  }
  gather();
}

const Execution& Context::choose(const Workload& workload) {
  const BackendChoice choice = workbench_.choose(options_.execution(), workload);
  note(choice.notes);
  return execution_ = choice.execution;
}

void Context::ran_on(Backend backend) {
  if (is_put_off([this, backend] { ran_on(backend); })) return;
  execution_.backend = backend;
  report_["backend"] = to_string(backend);
}

std::string Context::execution_key() const {
  const auto& [backend, threads, memory, device, triangular_solve] = execution_;
  return fmt::format(" {} {} {} {} {}", to_string(backend), threads, memory, device,
                     static_cast<int>(triangular_solve));
}

Verifier* Context::verifier(std::size_t frames) {
  return options_.verify == 0 ? nullptr : &verifiers_.emplace_back(options_.verify, frames);
}

void Context::stream(Flow flow, std::optional<unsigned> threads) {
  Execution execution = execution_;
  execution.threads = threads.value_or(execution.threads);
  // Another thread may read or write, and its files are the job's too. Only readers add to the log.
  io::FileLog* const log = io::FileLogScope::current();
  const auto watch = [&]<class... Args>(std::function<void(Args...)>& step, Stages::Name name) {
    if (!step) return;
    step = [this, log, name = std::move(name), inner = std::move(step)](Args... args) {
      const io::FileLogScope scope(log);
      stages_.time(name, [&] { inner(args...); });
    };
  };
  watch(flow.read, {"read frames"});
  watch(flow.compute, {"compute", "", execution.backend});
  watch(flow.write, {"write frames"});
  flow.progress = [&](std::size_t done) { progress(done, flow.frames); };
  pliant::stream(flow, execution, &workbench_.pool());
}

void Context::stream(AnimationWriter& writer, std::size_t frames, std::size_t chunk_frames,
                     const std::function<void(std::size_t, FrameView)>& compute) {
  stream({.frames = frames,
          .chunk_frames = chunk_frames,
          .outputs = {{writer.vertex_count(), writer.scalar()}},
          .compute = [&](std::size_t first, ConstFrameView /*input*/,
                         std::span<const FrameView> outputs) { compute(first, outputs[0]); },
          .write = [&](std::size_t /*output*/, ConstFrameView chunk) { writer.write(chunk); }});
}

WriteOptions Context::write_options(double fps) const {
  return {.fps = options_.fps.value_or(fps),
          .start_frame = options_.start_frame,
          .up_axis = options_.up_axis,
          .meters_per_unit = options_.meters_per_unit,
          .compact = options_.compact,
          .execution = options_.execution(),
          .verify = options_.verify};
}

void Context::commit(AnimationWriter& writer, const std::string& path) {
  Notes notes = stage({"write", path}, [&] { return writer.commit(); });
  committed(std::move(notes), writer.compaction(), path);
}

void Context::committed(Notes notes, const std::optional<Compaction>& compaction, const std::string& path) {
  if (is_put_off([=, this] { committed(notes, compaction, path); })) return;
  if (!compaction) return note(notes);
  // The error is a result, and no doubt.
  const std::string summary = std::move(notes.back());
  notes.pop_back();
  note(notes);
  say(summary);
  outcome_.compactions.push_back(*compaction);
  report_["compact"].push_back(
      {{"output", io::unescaped(path).string()},
       {"bones", compaction->bones},
       {"shapes", compaction->shapes},
       {"max_error", compaction->max_error},
       {"rms_error", compaction->rms_error ? Json(*compaction->rms_error) : Json()},
       {"backend", compaction->backend ? Json(to_string(*compaction->backend)) : Json()}});
}

void Context::say(std::string_view summary) const {
  if (observer_.say) observer_.say(io::one_line(summary));
}

void Context::describe(std::string_view step) const {
  if (is_put_off([this, text = std::string(step)] { describe(text); })) return;
  if (observer_.describe) observer_.describe(io::one_line(step));
}

void Context::print(const std::string& text) {
  outcome_.printed += text;
  if (observer_.print) observer_.print(text);
}

void Context::note(const Notes& notes) {
  if (is_put_off([this, notes] { note(notes); })) return;
  for (const Note& text : notes) {
    if (std::find(outcome_.notes.begin(), outcome_.notes.end(), text) != outcome_.notes.end()) continue;
    outcome_.notes.emplace_back(text);
    text.is_warning() ? say("warning: " + text) : describe("note: " + text);
  }
}

void Context::progress(std::size_t done, std::size_t total) const {
  if (observer_.progress && is_own_thread()) observer_.progress(done, total);
}

void Context::wrote(const std::string& path, std::size_t frames, std::string_view of, std::string_view how) {
  const auto later = [=, this, what = std::string(of), way = std::string(how)] {
    wrote(path, frames, what, way);
  };
  if (is_put_off(later)) return;
  const std::string name = io::unescaped(path).string();
  say(fmt::format("wrote {}: {} of {} on {}{}, {:.2f} s", name, counted(frames, "frame"), of,
                  to_string(execution_.backend), how, seconds()));
  outcome_.frames = frames;
  report_["backend"] = to_string(execution_.backend);
  report_["frames"] = frames;
  report_["outputs"].push_back(name);
}

void Context::report_frame(const Json& solve) {
  report_file_->write((reported_frames_++ == 0 ? "{\n\"solves\": [\n" : ",\n") + dump(solve));
}

void Context::report(const std::string& key, Json value) { report_[key] = std::move(value); }

void Context::sum_up_verifiers() {
  Verification& all = outcome_.verification.emplace();
  // A job's runs have as many frames as one another.
  const auto add = [&](const Verification& run) { all = {run.frames, std::max(all.error, run.error)}; };
  for (const Compaction& compaction : outcome_.compactions) {
    if (compaction.verification) add(*compaction.verification);
  }
  for (const Verifier& verifier : verifiers_) add(verifier.result());
  report("verify", to_json(all));
  if (all.frames.empty()) {
    return note({"nothing was verified, as this job has no backend compute its frames"});
  }
  say(fmt::format("verified {}: at most {:.1e} of the diagonal from the reference backend's",
                  counted(all.frames.size(), "frame"), all.error));
}

Outcome Context::finish() {
  if (options_.verify > 0) sum_up_verifiers();
  outcome_.backend = execution_.backend;
  outcome_.device = execution_.device;
  outcome_.seconds = seconds();
  if (reporting()) {
    report("notes", outcome_.notes);
    report("warnings", warnings_among(outcome_.notes));
    report("seconds", outcome_.seconds);
    report("stages", stages_.report());
    const std::string text = dump(report_, 1) + '\n';
    // The list of solves has opened the object already.
    report_file_->write(reported_frames_ == 0 ? text : "\n]," + text.substr(1));
    report_file_->commit();
  }
  return std::move(outcome_);
}

}  // namespace pliant::jobs
