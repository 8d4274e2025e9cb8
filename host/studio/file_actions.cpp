// The requests about the user's files: which there are, new ones, and what each holds.

#include <algorithm>

#include "core/fail.hpp"
#include "files/folder_index.hpp"
#include "files/sequence.hpp"
#include "formats/formats.hpp"
#include "io/chosen_clips.hpp"
#include "io/motions.hpp"
#include "rig/objects.hpp"
#include "studio/dropped_files.hpp"
#include "studio/looks.hpp"
#include "studio/stance.hpp"
#include "studio/studio.hpp"

namespace pliant::studio {
namespace {

namespace fs = std::filesystem;
using io::JsonView;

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
    // Each is a name, or a list of them.
    for (const io::Json& input : desk["inputs"].raw()) {
      for (const io::Json& name : input) std::ignore = JsonView(name, file.string()).text();
    }
    if (desk["inputs"].raw().is_object()) return json;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it is set aside.
  }
  set_aside(file, "was damaged; it only says which files were open", notes);
  return nullptr;
}

/// Adds the meshes and clips in a folder and a few levels below it, other than the studio's own.
void add_files_in(const Path& folder, jobs::Strings& files) {
  constexpr int kDeepest = 4;
  constexpr std::size_t kMostListed = 5000;
  const std::size_t most = files.size() + kMostListed;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::end(entry) && files.size() < most; entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name == kWorkFolder || entry.depth() == kDeepest) {
      entry.disable_recursion_pending();
    }
    std::error_code unreadable;
    if (io::find_format(name) != nullptr && !name.starts_with('.') && entry->is_regular_file(unreadable)) {
      files.push_back(entry->path().lexically_normal().string());
    }
  }
}

jobs::Json describe_formats() {
  jobs::Json all = jobs::Json::array();
  for (const io::Format* const format : io::output_formats()) {
    all.push_back({{"extension", format->extension},
                   {"rigs", format->write_asset != nullptr},
                   {"meshes", !format->is_skeleton},
                   {"sequence", format->encoder != nullptr}});
  }
  return all;
}

std::vector<Path> inputs_of(const JsonView& request) {
  std::vector<Path> paths;
  for (const JsonView& name : request.list("names")) paths.emplace_back(input_of(name.text()));
  if (paths.empty()) request.error("it names no file");
  return paths;
}

}  // namespace

void Studio::list(const JsonView& /*request*/, Answer& answer) {
  jobs::Strings files;
  add_files_in(".", files);
  if (fs::is_directory(fs::symlink_status(kWorkFolder))) {
    for (const std::string& name : io::names_in(kWorkFolder, std::string(kDroppedFolder))) {
      if (const Path folder = Path(kWorkFolder) / name; !fs::is_symlink(folder)) add_files_in(folder, files);
    }
  }
  std::ranges::sort(files, io::natural_less);
  answer.json.update({{"files", files},
                      {"opened", opened_},
                      {"formats", describe_formats()},
                      {"desk", jobs::Json(read_desk(answer.alerts))}});
}

void Studio::upload(std::string_view body, Answer& answer) {
  const std::size_t line = std::min(body.find('\n'), body.size());
  const io::Json json = io::parse_strict_json(body.substr(0, line), "the request");
  body.remove_prefix(std::min(line + 1, body.size()));
  std::vector<DroppedFile> files;
  for (const JsonView& file : JsonView(json, "the request").list("files")) {
    files.push_back({file["name"].text(), body.substr(0, file["size"].count(body.size() + 1))});
    body.remove_prefix(files.back().bytes.size());
  }
  const Path folder = store_dropped(files, answer.alerts);
  jobs::Strings names;
  for (const DroppedFile& file : files) {
    if (io::find_format(file.name) != nullptr) names.push_back((folder / file.name).string());
  }
  std::ranges::sort(names, io::natural_less);
  answer.json["files"] = names;
}

void Studio::mesh(const JsonView& request, Answer& answer) {
  const std::shared_ptr<const OpenMesh> open = meshes_.get(request["name"].text());
  add_looks(open->mesh, answer);
  add_stance(*open, request.has("character"), answer);
  answer.json["digest"] = open->digest;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is in the table of actions.
void Studio::contents(const JsonView& request, Answer& answer) {
  for (const Path& name : inputs_of(request)) {
    Notes ignored;
    const std::vector<Path> files = io::expand_sequences({name}, ignored);
    const io::SharedFile file = io::open_asset_file(files[0]);
    const jobs::Strings names =
        io::clips_in(files[0], [&](const Path& /*path*/) { return io::SharedFile(file); });
    jobs::Json clips = jobs::Json::array();
    for (std::size_t c = 0; c < names.size(); ++c) {
      if (!file || file->has_keys(c)) clips.push_back({{"name", names[c]}, {"number", c}});
    }
    const bool is_cache = io::input_format(files[0]).is_cache;
    answer.json["contents"].push_back({{"files", jobs::Strings(files.begin(), files.end())},
                                       {"clips", std::move(clips)},
                                       {"shapes", file ? rig::blendshape_names(file->outline).size() : 0},
                                       {"skeleton", file ? digest_of_bones(file->outline.skeleton) : ""},
                                       {"mesh", file ? !file->outline.mesh.positions.empty() : !is_cache},
                                       {"cache", is_cache}});
  }
}

void Studio::take(const JsonView& request, Answer& answer) {
  const std::vector<Path> paths = inputs_of(request);
  const std::shared_ptr<const OpenMesh> rest = meshes_.get(request["rest"].text());
  ReadOptions options{.clip = request.text_or("clip"), .blendshapes = request.has("blendshapes")};
  if (rest->mesh.positions.empty()) {
    Notes ignored;
    std::vector<Asset> motions = io::read_motions(paths, options, {}, ignored);
    if (motions.empty()) fail("{}: no clip of it moves a joint", paths[0].string());
    answer.json["take"] = takes_.add(Take(std::move(motions[0])));
  } else {
    options.rest = &rest->mesh;
    answer.json["take"] = takes_.add({AnimationReader(paths, options), paths[0].string()});
  }
}

void Studio::play(const JsonView& request, Answer& answer) {
  const std::shared_ptr<const Take> found = takes_.get(request["take"].count());
  answer.json["gone"] = !found;
  if (!found) return;
  found->add_frames(request.has("first") ? std::optional(request["first"].count()) : std::nullopt,
                    request.count_or("count", 1), answer);
}

}  // namespace pliant::studio
