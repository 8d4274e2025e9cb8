#include "studio/studio.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "io/confinement.hpp"
#include "io/formats.hpp"
#include "io/input_file.hpp"
#include "io/palette.hpp"
#include "io/sequence.hpp"
#include "jobs/failure.hpp"
#include "jobs/json.hpp"
#include "jobs/tables.hpp"
#include "mesh/mirror.hpp"
#include "mesh/triangulate.hpp"

namespace pliant::studio {

/// On the wire: the length of some JSON in four bytes, the JSON, and then the arrays that it lists.
struct Answer {
  /// `type` is the name of JavaScript's typed array. Each length is a multiple of 4 bytes, but for the last.
  template <class T>
  void add(const char* name, const char* type, std::span<const T> values) {
    json["arrays"].push_back({{"name", name}, {"type", type}, {"bytes", values.size_bytes()}});
    arrays.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }

  [[nodiscard]] std::string bytes() const {
    std::string text = jobs::dump(json);
    text.resize((text.size() + 7) / 8 * 8 + 4, ' ');
    const auto length = static_cast<std::uint32_t>(text.size());
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + arrays;
  }

  jobs::Json json{{"notes", jobs::Json::array()}, {"arrays", jobs::Json::array()}};
  std::string arrays;
};

namespace {

namespace fs = std::filesystem;
using io::JsonView;

/// The most that a page is sent at once.
constexpr std::size_t kMostPoints = std::size_t{1} << 25U;
constexpr std::size_t kMostListed = 5000;
constexpr std::size_t kMostSwimming = 128;

std::string input_of(const JsonView& name) { return io::confined(name.text()).string(); }

fs::path output_of(const std::string& name) {
  if (!io::lies_in(io::confined(name), fs::current_path() / kWorkFolder)) {
    fail("{}: the studio writes only in its folder {}", name, kWorkFolder);
  }
  std::error_code ignored;
  fs::create_directories(fs::path(name).parent_path(), ignored);
  return name;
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
  for (const std::string& note : notes) answer.json["notes"].push_back(note);
}

std::string_view type_of(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  return name.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

}  // namespace

Studio::Studio(Parse parse, jobs::Strings opened) : parse_(std::move(parse)), opened_(std::move(opened)) {}

Reply Studio::answer(const Request& request) {
  using Action = void (Studio::*)(const JsonView&, Answer&);
  static const std::map<std::string_view, Action> kActions{
      {"list", &Studio::list},       {"save", &Studio::save}, {"load", &Studio::load},
      {"run", &Studio::run},         {"mesh", &Studio::mesh}, {"frames", &Studio::frames},
      {"pairing", &Studio::pairing}, {"lake", &Studio::lake}, {"swim", &Studio::swim}};
  for (const auto& [name, text] : request.is_post ? std::span<const PageFile>() : page_files()) {
    if (name == (request.name.empty() ? "index.html" : request.name)) {
      return {200, type_of(name), std::string(text)};
    }
  }
  const auto action = kActions.find(request.name);
  if (!request.is_post || action == kActions.end()) return {.status = 404, .body = "There is no such page."};
  try {
    const io::Json json = io::parse_strict_json(request.body, "the request");
    const std::scoped_lock lock(mutex_);
    Answer answer;
    (this->*action->second)(JsonView(json, "the request"), answer);
    return {200, "application/octet-stream", answer.bytes()};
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
    if (io::find_format(name) != nullptr) files.push_back(entry->path().lexically_normal().string());
  }
  std::ranges::sort(files, io::natural_less);
  answer.json.update({{"files", files}, {"opened", opened_}, {"folder", kWorkFolder}});
}

void Studio::save(const JsonView& request, Answer& /*answer*/) {
  for (const JsonView& file : request.list("files")) {
    const fs::path path = output_of(file["name"].text());
    const std::string text = file["text"].text();
    // One that is left alone keeps the plans that were made from it.
    if (!fs::exists(path) || io::read_file(path) != text) io::write_file(path, text);
  }
}

void Studio::load(const JsonView& request, Answer& answer) {
  const std::string name = input_of(request["name"]);
  if (!io::lies_in(name, fs::current_path() / kWorkFolder)) {
    fail("{}: this is none of the studio's own files", name);
  }
  if (fs::exists(name)) answer.add<char>("bytes", "Uint8Array", io::read_file(name));
}

Job Studio::job_of(const JsonView& request) const {
  jobs::Strings words;
  for (const JsonView& word : request.list("words")) words.push_back(word.text());
  const jobs::JobTable checked(parse_(std::move(words)));
  for (const std::string& name : files_of(checked.table, jobs::Option::Role::kInput)) io::confined(name);
  for (const std::string& name : files_of(checked.table, jobs::Option::Role::kOutput)) output_of(name);
  return checked.job;
}

void Studio::run(const JsonView& request, Answer& answer) {
  save(request, answer);
  answer.json["notes"] = session_.run(job_of(request)).notes;
  if (request.has("frames")) frames(request["frames"], answer);
}

void Studio::mesh(const JsonView& request, Answer& answer) {
  const Mesh mesh = read_mesh(input_of(request["name"]));
  add_mesh(mesh, answer);
  Mirror mirror = find_mirror(mesh.positions);
  // A character may be stored in mid-stride.
  if (const auto bound = read_bind_pose(input_of(request["name"]))) {
    mirror = std::ranges::min({mirror, find_mirror(*bound)}, {}, &Mirror::misfit);
  }
  answer.add<Index>("mirror", "Uint32Array", mirror.images);
  answer.json["symmetric"] = mirror.misfit < 0.01;
}

void Studio::frames(const JsonView& request, Answer& answer) {
  const std::string name = input_of(request["name"]);
  const std::optional<Mesh> rest =
      request.has("rest") ? std::optional(read_mesh(input_of(request["rest"]))) : std::nullopt;
  AnimationReader reader(
      {name}, {.clip = request.has("clip") ? request["clip"].text() : "", .rest = rest ? &*rest : nullptr});
  if (reader.frame_count() * reader.vertex_count() > kMostPoints) {
    fail("{}: its frames are past the studio's limit of {} points; work on a shorter clip", name,
         kMostPoints);
  }
  answer.json["fps"] = reader.fps().value_or(kDefaultFps);
  add_points("frames", reader.read().positions(), answer);
}

void Studio::pairing(const JsonView& request, Answer& answer) {
  const Correspondence map = read_map(input_of(request["name"]));
  std::vector<Index> origins(map.target_vertex_count, kNoIndex);
  for (const auto& [source, target] : map.pairs) {
    for (const Index v : map.target_triangles[target]) origins[v] = map.source_triangles[source][0];
  }
  answer.add<Index>("origins", "Uint32Array", origins);
}

/// Stocks the lake of a `creature` command. With "join", only the last of its drawings is added to those that
/// swim.
void Studio::lake(const JsonView& request, Answer& answer) {
  save(request, answer);
  const Job parsed = job_of(request);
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
  answer.json["notes"] =
      stock_lake(population, read_drawings(job->drawing, first, options.count), kit_, options);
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
