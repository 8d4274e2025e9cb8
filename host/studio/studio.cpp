#include "studio/studio.hpp"

#include <algorithm>
#include <map>

#include "anatomy/symmetry.hpp"
#include "core/fail.hpp"
#include "files/confinement.hpp"
#include "files/folder_claim.hpp"
#include "files/input_file.hpp"
#include "files/sequence.hpp"
#include "formats/formats.hpp"
#include "formats/palette.hpp"
#include "io/assets.hpp"
#include "jobs/failure.hpp"
#include "jobs/tables.hpp"
#include "mesh/triangulate.hpp"
#include "studio/answer.hpp"
#include "studio/project.hpp"

namespace pliant::studio {
namespace {

namespace fs = std::filesystem;
using io::JsonView;

/// The most that a page is sent at once.
constexpr std::size_t kMostPoints = std::size_t{1} << 25U;
constexpr std::size_t kMostListed = 5000;
constexpr std::size_t kMostSwimming = 128;

/// The frames that the page shows. Nothing is lost with them.
constexpr std::string_view kShownFile = "shown.npy";

/// Which tab and files the page had open last; null if that is not known.
io::Json read_desk(Notes& notes) {
  const Path file = Path(kWorkFolder) / "open.json";
  if (!fs::is_directory(fs::symlink_status(kWorkFolder))) return nullptr;
  const std::optional<std::string> text = read_own(file, notes);
  if (!text) return nullptr;
  try {
    io::Json json = io::parse_json(*text, file.string());
    const JsonView desk(json, file.string());
    std::ignore = desk["tab"].text();
    for (const io::Json& input : desk["inputs"].raw()) std::ignore = JsonView(input, file.string()).text();
    if (desk["inputs"].raw().is_object()) return json;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is set aside.
  }
  set_aside(file, "was damaged; it only says which files were open", notes);
  return nullptr;
}

/// For each vertex of the target, one of the source that it is paired with.
void add_origins(const Correspondence& map, Answer& answer) {
  std::vector<Index> origins(map.target_vertex_count, kNoIndex);
  for (const auto& [source, target] : map.pairs) {
    for (const Index v : map.target_triangles[target]) origins[v] = map.source_triangles[source][0];
  }
  answer.add<Index>("origins", "Uint32Array", origins);
}

void add_points(const char* name, std::span<const Vec3> points, Answer& answer) {
  answer.add(name, "Float64Array", points);
}

void add_mesh(const Mesh& mesh, Answer& answer) {
  if (mesh.vertex_count() > kMostPoints) {
    fail("{}: it is past the studio's limit of {} vertices", mesh.name, kMostPoints);
  }
  Notes notes = mesh.notes;
  add_points("positions", mesh.positions, answer);
  answer.add<Triangle>("triangles", "Uint32Array", triangulate(mesh));
  answer.add<Color>("colors", "Float32Array", io::Palette(mesh, notes).vertex_colors());
  answer.note(notes);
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
      {"list", {&Studio::list, false}},    {"open", {&Studio::open, false}}, {"sync", {&Studio::sync, false}},
      {"save", {&Studio::save, true}},     {"load", {&Studio::load, true}},  {"run", {&Studio::run, true}},
      {"frames", {&Studio::frames, true}}, {"mesh", {&Studio::mesh, true}},  {"lake", {&Studio::lake, true}},
      {"swim", {&Studio::swim, true}}};
  for (const auto& [name, text] : request.is_post ? std::span<const PageFile>() : page_files()) {
    if (name == (request.name.empty() ? "index.html" : request.name)) {
      return {200, type_of(name), std::string(text)};
    }
  }
  // A large request comes as several of "part/ID", and then "ACTION/ID" with no body.
  const std::string_view verb = request.name.substr(0, request.name.find('/'));
  const std::string upload(request.name.substr(verb.size()));
  const auto action = kActions.find(verb);
  if (!request.is_post || (action == kActions.end() && verb != "part")) {
    return {.status = 404, .body = "There is no such page."};
  }
  try {
    if (verb == "part") {
      uploads_.add(upload, request.body);
      return {};
    }
    const io::Json json = upload.empty() ? io::parse_strict_json(request.body, "the request")
                                         : io::parse_strict_json(uploads_.take(upload), "the request");
    const JsonView asked(json, "the request");
    std::unique_lock lock(jobs_mutex_, std::defer_lock);
    const io::FolderLocks other_studios(".");
    if (action->second.waits_for_jobs) {
      lock.lock();
      if (asked.has("project")) other_studios.take_turn(asked["project"].text());
    }
    Answer answer;
    (this->*action->second.act)(asked, answer);
    return {200, "application/octet-stream", answer.bytes()};
  } catch (const OutputError& error) {
    return {.status = 507, .body = io::one_line(error.what())};
  } catch (const std::exception&) {
    const jobs::Failure failure = jobs::current_failure("studio");
    return {.status = failure.status == jobs::kBadInput ? 400U : 500U, .body = failure.message};
  }
}

void Studio::list(const JsonView& /*request*/, Answer& answer) {
  constexpr int kDeepest = 4;
  jobs::Strings files;
  std::error_code error;
  fs::recursive_directory_iterator entry(".", fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::end(entry) && files.size() < kMostListed; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name == kWorkFolder || entry.depth() == kDeepest) {
      entry.disable_recursion_pending();
    }
    std::error_code unreadable;
    if (io::find_format(name) != nullptr && entry->is_regular_file(unreadable)) {
      files.push_back(entry->path().lexically_normal().string());
    }
  }
  std::ranges::sort(files, io::natural_less);
  answer.json.update({{"files", files}, {"opened", opened_}, {"desk", jobs::Json(read_desk(answer.alerts))}});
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
  const auto run_job = [&] { answer.note(session_.run(job).notes); };
  if (request.has("project")) {
    std::vector<Path> outputs;
    for (const std::string& name : files_of(jobs::JobTable(job).table, jobs::Option::Role::kOutput)) {
      if (Path(name).filename() != kShownFile) outputs.emplace_back(name);
    }
    project_of(request).produce(outputs, run_job);
  } else {
    run_job();
  }
  // Results are read in the same turn, before another page's job can replace them.
  if (request.has("frames")) frames(request["frames"], answer);
  if (request.has("pairing")) add_origins(read_map(input_of(request["pairing"].text())), answer);
  if (request.has("load")) load(request["load"], answer);
}

void Studio::mesh(const JsonView& request, Answer& answer) {
  // As a share of the diagonal: no pose would give a better mirror than one that fits so well.
  constexpr double kExactMirror = 1e-4;
  const std::string& name = request["name"].text();
  const std::shared_ptr<const OpenMesh> opened = meshes_.get(name);
  add_mesh(opened->mesh, answer);
  answer.json["digest"] = opened->digest;
  anatomy::MirrorMap mirror = anatomy::find_mirror(opened->mesh.positions);
  // A character may be stored in mid-stride.
  if (const auto bound = mirror.misfit > kExactMirror ? io::bind_pose_of(opened->mesh) : std::nullopt) {
    mirror = std::ranges::min({mirror, anatomy::find_mirror(*bound)}, {}, &anatomy::MirrorMap::misfit);
  }
  answer.add<Index>("mirror", "Uint32Array", mirror.images);
  answer.json["symmetric"] = mirror.misfit < 0.01;
}

void Studio::frames(const JsonView& request, Answer& answer) {
  const std::string name = input_of(request["name"].text());
  const auto rest = request.has("rest") ? meshes_.get(request["rest"].text()) : nullptr;
  AnimationReader reader({name}, {.clip = request.has("clip") ? request["clip"].text() : "",
                                  .rest = rest ? &rest->mesh : nullptr});
  if (reader.frame_count() * reader.vertex_count() > kMostPoints) {
    fail("{}: its frames are past the studio's limit of {} points; work on a shorter clip", name,
         kMostPoints);
  }
  answer.json["fps"] = reader.fps().value_or(kDefaultFps);
  add_points("frames", reader.read().positions(), answer);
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
  add_mesh(lake_->mesh(), answer);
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
