// pliant creature.

#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "io/formats.hpp"
#include "io/input_file.hpp"
#include "io/table.hpp"
#include "io/text.hpp"

namespace pliant::cli {
namespace {

/// A lake takes its shapes from at most this many of a file's drawings.
constexpr std::size_t kMostDrawings = 256;
constexpr std::size_t kKitBytes = std::size_t{8} << 20U;

std::vector<Vec3> read_path(const std::string& file) {
  const io::Table table(io::read_text(file), file, io::Table::Columns::kSeveral);
  std::vector<Vec3> points;
  for (const io::Table::Row& row : table.rows()) {
    const std::size_t count = io::Table::number_count(row);
    if (count > 3) {
      fail("{}: a point of a path is x y z, or x y, but this line has {} numbers", table.place(row), count);
    }
    points.push_back(
        {table.number(row, 0, "x"), table.number(row, 1, "y"), count == 3 ? table.number(row, 2, "z") : 0});
  }
  return points;
}

void drive(Population& population, double speed) {
  for (const Population::Id id : population.ids()) population.set_speed(id, speed);
}

}  // namespace

std::optional<BuiltInKit> built_in_kit(const std::string& name) {
  if (io::lower_case(name) == "reef") return BuiltInKit::kReef;
  return io::lower_case(name) == "dragon" ? std::optional(BuiltInKit::kDragon) : std::nullopt;
}

void run_creature(const CreatureArguments& arguments, Context& context) {
  io::output_format(arguments.output);
  const std::optional<BuiltInKit> built_in = built_in_kit(arguments.kit);
  if (std::error_code error; !built_in && !std::filesystem::exists(arguments.kit, error)) {
    fail("--kit {}: this is neither reef, dragon, nor a file that exists", arguments.kit);
  }
  const auto shared = context.plan(arguments.kit, kKitBytes, [&] {
    std::vector<std::filesystem::path> files;
    Kit fitted(built_in ? built_in_parts(*built_in) : read_kit(arguments.kit, &files));
    return std::pair(std::move(fitted), std::move(files));
  });
  const auto& [kit, kit_files] = *shared;
  context.note(kit.notes());
  Strings inputs(kit_files.begin(), kit_files.end());
  inputs.insert(inputs.end(), {arguments.drawing, arguments.path, arguments.graph, arguments.script,
                               built_in ? "" : arguments.kit});
  context.protect(inputs, arguments.construction.empty() ? Strings{arguments.output}
                                                         : Strings{arguments.output, arguments.construction});
  if (!arguments.construction.empty() && io::extension_of(arguments.construction) != ".png") {
    fail("{}: the construction is written as .png", arguments.construction);
  }

  LakeOptions lake = arguments.lake;
  const std::vector<Drawing> drawings = read_drawings(arguments.drawing, arguments.index.value_or(0),
                                                      lake.count > 1 && !arguments.index ? kMostDrawings : 1);
  std::vector<Vec3> path = arguments.path.empty() ? std::vector<Vec3>() : read_path(arguments.path);
  if (!arguments.target.empty()) path = {{arguments.target[0], arguments.target[1], arguments.target[2]}};
  Population population(context.execution());
  std::optional<Creature> creature;
  if (lake.count == 1 || !arguments.construction.empty()) {
    context.note(creature.emplace(drawings[0], kit, lake.creature).notes());
  }
  if (lake.count == 1) {
    population.add(*creature, lake.swimmer);
    // With nowhere to go, it swims straight on.
    if (path.empty()) path = {{(creature->forward().x < 0 ? -1e6 : 1e6) * lake.swimmer.size, 0, 0}};
  } else {
    context.note(stock_lake(population, drawings, kit, lake));
  }
  if (population.vertex_count() > kMaxVertices) {
    fail("the lake has {} vertices, past the limit of {} for a file", population.vertex_count(),
         kMaxVertices);
  }
  for (const Population::Id id : path.empty() ? std::vector<Population::Id>() : population.ids()) {
    population.set_path(id, path, arguments.loop);
  }

  std::unique_ptr<Player> driver;
  if (!arguments.graph.empty()) {
    driver = std::make_unique<Player>(StateGraph(read_graph(arguments.graph), context.execution()),
                                      read_script(arguments.script), context.execution());
  }

  const Mesh mesh = population.mesh();
  context.note(mesh.notes);
  const WriteOptions options = context.write_options();
  AnimationWriter writer(arguments.output, mesh, arguments.frames, options);
  std::vector<Vec3> frame = mesh.positions;
  for (std::size_t f = 0; f < arguments.frames; ++f) {
    context.progress(f, arguments.frames);
    // A still is the rest pose, without its parts' own animation.
    if (arguments.frames > 1) population.read(frame);
    writer.write(frame);
    if (driver) drive(population, driver->seek(static_cast<double>(f) / options.fps).speed(0));
    population.advance(1 / options.fps);
  }
  if (!arguments.construction.empty()) creature->write_construction(arguments.construction);
  context.note(writer.commit());
  context.report("creatures", std::to_string(population.size()));
  context.wrote(arguments.output, arguments.frames,
                fmt::format("{} with {}", counted(population.size(), "creature"),
                            counted_vertices(mesh.vertex_count())),
                population.backend());
}

}  // namespace pliant::cli
