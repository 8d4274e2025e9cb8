#include "studio/studio.hpp"

#include <algorithm>
#include <map>

#include "character/face/features_file.hpp"
#include "core/fail.hpp"
#include "files/confinement.hpp"
#include "files/folder_claim.hpp"
#include "files/input_file.hpp"
#include "jobs/failure.hpp"
#include "jobs/run.hpp"
#include "studio/looks.hpp"
#include "studio/project.hpp"

namespace pliant::studio {
namespace {

namespace fs = std::filesystem;
using io::JsonView;

constexpr std::size_t kMostSwimming = 128;

/// Of the result that the page shows. Nothing is lost with it.
constexpr std::string_view kShownStem = "shown";

/// For each vertex of the target, one of the source that it is paired with.
void add_origins(const Correspondence& map, Answer& answer) {
  std::vector<Index> origins(map.target_vertex_count, kNoIndex);
  for (const auto& [source, target] : map.pairs) {
    for (const Index v : map.target_triangles[target]) origins[v] = map.source_triangles[source][0];
  }
  answer.add<Index>("origins", "Uint32Array", origins);
}

jobs::Json to_json(const FaceFeatures& features) {
  jobs::Json all = jobs::Json::object();
  for (const auto& [key, pieces] : character::kPieceKeys) all[key] = (features.*pieces).vertices;
  for (const auto& [key, lines] : character::kLineKeys) {
    all[key] = {(features.*lines).upper, (features.*lines).lower};
  }
  return all;
}

std::string_view type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

}  // namespace

Studio::Studio(Parse parse, jobs::Strings opened) : parse_(std::move(parse)), opened_(std::move(opened)) {}

Studio::~Studio() = default;

Reply Studio::answer(const Request& request) {
  struct Action {
    void (Studio::*act)(const JsonView&, Answer&);
    bool waits_for_jobs;
  };
  static const std::map<std::string_view, Action> kActions{
      {"list", {&Studio::list, false}}, {"open", {&Studio::open, false}},
      {"sync", {&Studio::sync, false}}, {"save", {&Studio::save, true}},
      {"load", {&Studio::load, true}},  {"run", {&Studio::run, true}},
      {"take", {&Studio::take, true}},  {"contents", {&Studio::contents, true}},
      {"play", {&Studio::play, false}}, {"mesh", {&Studio::mesh, true}},
      {"lake", {&Studio::lake, true}},  {"swim", {&Studio::swim, true}}};
  for (const auto& [name, text] : request.is_post ? std::span<const PageFile>() : page_files()) {
    if (name == (request.name.empty() ? "index.html" : request.name)) {
      return {200, type_of(name), std::string(text)};
    }
  }
  // A large request comes as several of "part/ID", and then "ACTION/ID" with no body.
  const std::string_view verb = request.name.substr(0, request.name.find('/'));
  const std::string parts(request.name.substr(verb.size()));
  const auto action = kActions.find(verb);
  if (!request.is_post || (action == kActions.end() && verb != "part" && verb != "upload")) {
    return {.status = 404, .body = "There is no such page."};
  }
  try {
    if (verb == "part") {
      parts_.add(parts, request.body);
      return {};
    }
    const std::string joined = parts.empty() ? "" : parts_.take(parts);
    const std::string_view body = parts.empty() ? request.body : joined;
    Answer answer;
    if (verb == "upload") {
      upload(body, answer);
      return {200, "application/octet-stream", answer.bytes()};
    }
    const io::Json json = io::parse_strict_json(body, "the request");
    const JsonView asked(json, "the request");
    std::unique_lock lock(jobs_mutex_, std::defer_lock);
    const io::FolderLocks other_studios(".");
    if (action->second.waits_for_jobs) {
      lock.lock();
      if (asked.has("project")) other_studios.take_turn(asked["project"].text());
    }
    (this->*action->second.act)(asked, answer);
    return {200, "application/octet-stream", answer.bytes()};
  } catch (const OutputError& error) {
    return {.status = 507, .body = io::one_line(error.what())};
  } catch (const std::exception&) {
    const jobs::Failure failure = jobs::current_failure("studio");
    return {.status = failure.status == jobs::kBadInput ? 400U : 500U, .body = failure.message};
  }
}

void Studio::save(const JsonView& request, Answer& answer) { write_files(request, answer); }

void Studio::load(const JsonView& request, Answer& answer) {
  const std::string name = input_of(request["name"].text());
  if (!io::lies_in(name, fs::current_path() / kWorkFolder)) {
    fail("{}: this is none of the studio's own files", name);
  }
  if (fs::exists(name)) answer.add<char>("bytes", "Uint8Array", io::read_file(name));
}

Job Studio::job_of(const JsonView& request, Answer& answer) const {
  jobs::Strings words;
  for (const JsonView& word : request.list("words")) words.push_back(word.text());
  const jobs::JobTable checked(parse_(std::move(words)));
  for (const std::string& name : files_of(checked.table, jobs::Option::Role::kInput)) input_of(name);
  for (const std::string& name : files_of(checked.table, jobs::Option::Role::kOutput)) {
    output_of(name, answer.alerts);
  }
  return checked.job;
}

void Studio::run(const JsonView& request, Answer& answer) {
  if (!write_files(request, answer) || !request.has("words")) return;
  const Job job = job_of(request, answer);
  Outcome outcome;
  const auto run_job = [&] {
    workbench_.findings = request.has("show") ? &(findings_ = {request.count_or("clip", 0)}) : nullptr;
    outcome = jobs::run(job, workbench_, {});
  };
  if (request.has("project")) {
    std::vector<Path> outputs;
    for (const std::string& name : files_of(jobs::JobTable(job).table, jobs::Option::Role::kOutput)) {
      if (Path(name).stem() != kShownStem) outputs.emplace_back(name);
    }
    project_of(request).produce(outputs, run_job);
  } else {
    run_job();
  }
  answer.note(outcome.notes);
  answer.json["written"] = outcome.written.size();
  // Results are read in the same turn, before another page's job can replace them.
  if (request.has("show")) {
    add_findings(std::exchange(findings_, {}), input_of(request["show"].text()), answer);
  }
  if (request.has("frames")) {
    const std::string name = input_of(request["frames"]["name"].text());
    AnimationReader frames({name});
    answer.add<Vec3>("frames", "Float64Array", read_to_show(frames, name).positions());
  }
  if (request.has("pairing")) add_origins(read_map(input_of(request["pairing"].text())), answer);
  if (request.has("load")) load(request["load"], answer);
}

void Studio::add_findings(jobs::Findings findings, const std::string& output, Answer& answer) {
  jobs::Json pairs = jobs::Json::array();
  for (const auto& [target, source, towards, share] : findings.pairs) {
    pairs.push_back({target, source, towards, share});
  }
  answer.json.update(
      {{"report", findings.report}, {"pairs", pairs}, {"features", to_json(findings.features)}});
  if (findings.motion) answer.json["motion"] = takes_.add(Take(std::move(*findings.motion)));
  Take result = findings.rig ? Take(std::move(*findings.rig)) : Take(AnimationReader({output}), output);
  result.add_skin(answer);
  answer.json["result"] = takes_.add(std::move(result));
}

/// Stocks the lake of a `creature` command. With "join", only the last of its drawings is added to those that
/// swim.
void Studio::lake(const JsonView& request, Answer& answer) {
  if (!write_files(request, answer)) return;
  const Job parsed = job_of(request, answer);
  const auto* const job = std::get_if<CreatureJob>(&parsed);
  if (job == nullptr || job->lake.count > kMostSwimming) {
    fail("the studio's lake takes up to {} creatures", kMostSwimming);
  }
  LakeOptions options = job->lake;
  const bool joins = request.has("join") && lake_ && lake_->size() + 1 == options.count;
  const std::size_t first = joins ? lake_->size() : 0;
  options.count -= first;
  options.seed += static_cast<std::uint32_t>(first);
  std::optional<Population> fresh;
  Population& population = joins ? *lake_ : fresh.emplace(job->common.execution());
  answer.note(stock_lake(population, read_drawings(job->drawing, first, options.count), kit_, options));
  if (fresh) lake_ = std::move(fresh);
  for (const Population::Id id : job->target ? lake_->ids() : std::vector<Population::Id>()) {
    lake_->set_target(id, *job->target);
  }
  add_looks(lake_->mesh(), answer);
}

void Studio::swim(const JsonView& request, Answer& answer) {
  if (!lake_) fail("there is no lake yet");
  if (request.has("call")) {
    const std::vector<double> place = request["call"].numbers(3);
    for (const Population::Id id : lake_->ids()) lake_->set_target(id, {place[0], place[1], place[2]});
  }
  lake_->advance(std::min(request["seconds"].number(), 1.0));
  std::vector<float> positions(3 * lake_->vertex_count());
  lake_->apply(std::array{0.0}, frame_of(positions));
  answer.add<float>("positions", "Float32Array", positions);
}

}  // namespace pliant::studio
