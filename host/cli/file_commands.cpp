// pliant convert, info and preview.

#include <fmt/format.h>

#include <algorithm>
#include <ostream>
#include <set>

#include "cli/commands.hpp"
#include "io/formats.hpp"
#include "io/input_file.hpp"
#include "io/sequence.hpp"
#include "io/text.hpp"
#include "pliant/inspect.hpp"

namespace pliant::cli {
namespace {

/// The mesh that gives a command's input its faces, and its frames.
struct Input {
  Input(const FileArguments& arguments, Context& context)
      : shared(context.mesh(arguments.mesh.empty() ? first_file(arguments).string() : arguments.mesh)),
        frames({arguments.inputs.begin(), arguments.inputs.end()},
               {context.fps(), arguments.frames.clip, arguments.frames.blendshapes, &mesh}) {
    Strings files = arguments.inputs;
    files.push_back(arguments.mesh);
    context.protect(files, arguments.output.empty() ? Strings() : Strings{arguments.output});
    context.note(mesh.notes);
    context.note(frames.notes());
    context.report("frames", std::to_string(frames.frame_count()));
    context.report("vertices", std::to_string(frames.vertex_count()));
  }

  static std::filesystem::path first_file(const FileArguments& arguments) {
    Notes ignored;
    return io::expand_sequences({arguments.inputs.begin(), arguments.inputs.end()}, ignored).front();
  }

  std::shared_ptr<const Mesh> shared;
  const Mesh& mesh = *shared;
  AnimationReader frames;
};

bool is_gltf(const std::filesystem::path& path) {
  return io::extension_of(path) == ".gltf" || io::extension_of(path) == ".glb";
}

/// The names that a mesh's parts use, each once.
Strings distinct(const Mesh& mesh, std::string Part::* name) {
  Strings names;
  std::set<std::string> seen{""};
  for (const Part& part : mesh.parts) {
    if (seen.insert(part.*name).second) names.push_back(part.*name);
  }
  return names;
}

/// Prints facts as JSON, or as a table that leaves out empty lists.
class Facts {
 public:
  explicit Facts(bool json) : json_(json) {}

  template <class Value>
  void add(std::string_view key, const Value& value) {
    put(key, fmt::format("{}", value));
  }
  void add(std::string_view key, const Vec3& p) {
    put(key,
        json_ ? fmt::format("[{}, {}, {}]", p.x, p.y, p.z) : fmt::format("{:g} {:g} {:g}", p.x, p.y, p.z));
  }
  void add(std::string_view key, const Strings& names) {
    if (json_ || !names.empty()) {
      put(key,
          json_ ? json_strings(names) : io::one_line(io::to_utf8(fmt::format("{}", fmt::join(names, ", ")))));
    }
  }
  [[nodiscard]] std::string text() const { return json_ ? "{\n" + text_ + "\n}\n" : text_ + '\n'; }

 private:
  void put(std::string_view key, std::string_view value) {
    std::string label(key);
    std::replace(label.begin(), label.end(), '_', ' ');
    if (!text_.empty()) text_ += json_ ? ",\n" : "\n";
    text_ += json_ ? fmt::format("  \"{}\": {}", key, value) : fmt::format("{:<20}{}", label, value);
  }

  bool json_;
  std::string text_;
};

}  // namespace

WriteOptions write_options(const AnimationReader& input, const FrameArguments& arguments,
                           const std::string& output, Context& context) {
  if (context.fps() && input.fps() && context.fps() != input.fps()) {
    context.note(
        {fmt::format("{}: the frames are kept as they are, so they play at {:g} a second in place of {:g}",
                     output, *context.fps(), *input.fps())});
  }
  // A glTF with morph targets and no clip has nothing but blendshapes to give.
  const bool named = arguments.blendshapes || input.is_blendshapes();
  WriteOptions options = context.write_options(input.fps().value_or(kDefaultFps));
  if (named && is_gltf(output)) options.blendshape_names = input.frame_names();
  return options;
}

void run_convert(const FileArguments& arguments, Context& context) {
  const io::Format& format = io::output_format(arguments.output);
  Input input(arguments, context);
  const std::size_t available = input.frames.frame_count();
  if (arguments.frame >= available) {
    fail("--frame {}: the input has {}, counted from 0", arguments.frame.value_or(0),
         counted(available, "frame"));
  }
  // One mesh file holds one shape. A scene that has a rest shape of its own gives that, unless told
  // otherwise.
  const bool one_mesh = format.encoder != nullptr && !io::NumberedName::parse(arguments.output);
  const bool implied_rest = one_mesh && !arguments.frame && arguments.inputs.size() == 1 &&
                            is_gltf(arguments.inputs[0]) && arguments.mesh.empty();
  const bool rest = arguments.rest || implied_rest;
  if (implied_rest && !arguments.rest && available > 1) {
    context.note({fmt::format(
        "{}: wrote the mesh at rest, without its {}; use --frame, or a sequence such as name.%04d{}",
        arguments.output, counted(available, "frame"), format.extension)});
  }
  if (input.mesh.face_count() == 0 && arguments.mesh.empty() &&
      io::input_format(input.mesh.name).read_mesh == nullptr &&
      (format.encoder != nullptr || is_gltf(arguments.output))) {
    context.note(
        {fmt::format("{}: a point cache has no faces, so only points are written; --mesh supplies them",
                     input.mesh.name)});
  }

  const std::size_t count = rest || arguments.frame ? 1 : available;
  AnimationWriter writer(arguments.output, input.mesh, count,
                         count == available && !rest
                             ? write_options(input.frames, arguments.frames, arguments.output, context)
                             : context.write_options());
  if (rest) writer.write(input.mesh.positions);
  input.frames.skip(arguments.frame.value_or(0));
  for (std::size_t done = 0; done < count && !rest; ++done) {
    context.progress(done, count);
    writer.write(input.frames.read(1));
  }
  context.note(writer.commit());
  context.say(fmt::format("wrote {}: {} of {}", arguments.output, counted(count, "frame"),
                          counted_vertices(input.mesh.vertex_count())));
}

void run_info(const FileArguments& arguments, Context& context) {
  const Input input(arguments, context);
  const Mesh& mesh = input.mesh;
  const MeshReport report = inspect(mesh);
  Facts facts(arguments.json);
  facts.add("vertices", mesh.vertex_count());
  facts.add("faces", mesh.face_count());
  facts.add("triangles", report.triangles);
  facts.add("quads", report.quads);
  facts.add("ngons", report.ngons);
  facts.add("frames", input.frames.frame_count());
  if (const std::optional<double> fps = input.frames.fps()) facts.add("fps", *fps);
  facts.add("components", report.components);
  facts.add("boundary_edges", report.boundary_edges);
  facts.add("non_manifold_edges", report.non_manifold_edges);
  facts.add("clashing_edges", report.clashing_edges);
  facts.add("zero_area_faces", report.zero_area_faces);
  facts.add("repeated_faces", report.repeated_faces);
  facts.add("unused_vertices", report.unused_vertices);
  facts.add("duplicate_vertices", report.duplicate_vertices);
  facts.add("min", report.low);
  facts.add("max", report.high);
  facts.add("uv_sets", (mesh.corner_uvs.empty() ? 0 : 1) + mesh.extra_uvs.size());
  facts.add("vertex_colors", !mesh.colors.empty());
  facts.add("objects", distinct(mesh, &Part::object));
  facts.add("groups", distinct(mesh, &Part::group));
  facts.add("materials", distinct(mesh, &Part::material));
  const std::filesystem::path first = Input::first_file(arguments);
  const io::GltfContents contents = is_gltf(first) ? io::list_gltf(first) : io::GltfContents{};
  facts.add("clips", contents.clips);
  // A baked clip has a morph target for each frame, which is not worth listing.
  const bool baked = contents.blendshapes.size() > 1 &&
                     contents.blendshapes.size() == input.frames.frame_count() && input.frames.fps();
  facts.add("blendshapes", baked ? Strings() : contents.blendshapes);
  context.out() << facts.text();
}

void run_preview(const FileArguments& arguments, Context& context) {
  Input input(arguments, context);
  const std::size_t available = input.frames.frame_count();
  const std::size_t tiles = std::min(arguments.tiles, available);
  const bool named = input.frames.is_blendshapes() || (arguments.inputs.size() == available && available > 1);
  const Strings names = named ? input.frames.frame_names() : Strings();
  PreviewOptions options = arguments.preview;
  Animation shown;
  for (std::size_t tile = 0, next = 0; tile < tiles; ++tile) {
    const std::size_t frame = tiles == 1 ? 0 : (tile * (available - 1) + (tiles - 1) / 2) / (tiles - 1);
    input.frames.skip(frame - std::exchange(next, frame + 1));
    shown.add_frame(input.frames.read(1).frame(0));
    if (available > 1) options.labels.push_back(named ? names[frame] : std::to_string(frame));
  }
  write_preview(arguments.output, input.mesh, shown, options);
  context.say(fmt::format("wrote {}: {} of {}", arguments.output, tiles, counted(available, "frame")));
}

}  // namespace pliant::cli
