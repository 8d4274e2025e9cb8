// A creature, or a lake of them.

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "files/columns.hpp"
#include "files/input_file.hpp"
#include "formats/formats.hpp"
#include "jobs/run.hpp"
#include "pliant/states.hpp"
#include "states/graph_timing.hpp"

namespace pliant::jobs {
namespace {

/// A lake takes its shapes from at most this many of a file's drawings.
constexpr std::size_t kMostDrawings = 256;
/// Each creature holds its own path.
constexpr std::size_t kMaxPathPoints = 100'000'000;
constexpr std::size_t kKitBytes = std::size_t{8} << 20U;

std::vector<Vec3> read_path(const std::string& file) {
  const io::Table table(file, {});
  const io::Columns columns =
      bind_columns(table, std::array{io::kXField, io::kYField, as(io::Field::Need::kOptional, io::kZField)});
  std::vector<Vec3> points;
  table.for_each_row([&](const io::Row& row) {
    const std::size_t count = columns.value_count(row);
    if (!columns.named && count > 3) {
      fail("{}: a point of a path is x y z, or x y, but this line has {} numbers", row.place(), count);
    }
    const bool has_z = columns.named ? row.has(columns.of[2]) : count == 3;
    points.push_back(
        {row.number(columns[0], "x"), row.number(columns[1], "y"), has_z ? row.number(columns[2], "z") : 0});
  });
  return points;
}

void drive(Population& population, double speed) {
  for (const Population::Id id : population.ids()) population.set_speed(id, speed);
}

Kit kit_of(const CreatureJob& job, Context& context) {
  const std::optional<BuiltInKit> built_in = built_in_kit(job.kit);
  if (std::error_code error; !built_in && !std::filesystem::exists(job.kit, error)) {
    fail("--kit {}: this is neither reef, dragon, nor a file that exists", job.kit);
  }
  const auto shared = context.plan(job.kit, kKitBytes, [&] {
    std::vector<std::filesystem::path> files;
    Kit fitted(built_in ? built_in_parts(*built_in) : read_kit(job.kit, &files));
    return std::pair(std::move(fitted), std::move(files));
  });
  const auto& [kit, kit_files] = *shared;
  context.note(kit.notes());
  context.protect({kit_files.begin(), kit_files.end()});
  return kit;
}

/// Null unless a state graph sets the creatures' speed.
std::unique_ptr<Player> driver_of(const CreatureJob& job, Context& context) {
  if (job.graph.empty()) return nullptr;
  GraphDescription graph = states::read_graph_timing(job.graph);
  context.protect({graph.files.begin(), graph.files.end()});
  // One agent's speed is all that is read, which is not worth a GPU's while.
  Execution host = context.execution();
  if (host.backend == Backend::kCuda) host.backend = Backend::kCpu;
  return std::make_unique<Player>(StateGraph(std::move(graph), host), read_script(job.script), host);
}

/// Empty if the creatures have nowhere to go.
std::vector<Vec3> path_of(const CreatureJob& job) {
  std::vector<Vec3> path = job.path.empty() ? std::vector<Vec3>() : read_path(job.path);
  if (job.target) path = {*job.target};
  if (path.size() * job.lake.count > kMaxPathPoints) {
    fail("{}: {} for each of {} are past the limit of {} in all", job.path, counted(path.size(), "point"),
         counted(job.lake.count, "creature"), kMaxPathPoints);
  }
  return path;
}

/// A point cache has no faces, and a lake's take longer to make than many frames do.
Mesh mesh_for(const CreatureJob& job, Population& population) {
  const io::Format& format = io::output_format(job.output);
  if (job.frames == 1 || !format.is_cache) return population.mesh();
  return {.positions = std::vector<Vec3>(population.vertex_count())};
}

}  // namespace

void execute(const CreatureJob& job, Context& context) {
  io::output_format(job.output);
  const Kit kit = kit_of(job, context);
  if (!job.construction.empty() && io::extension_of(job.construction) != ".png") {
    fail("{}: the construction is written as .png", job.construction);
  }

  LakeOptions lake = job.lake;
  lake.most_vertices = std::min(lake.most_vertices.value_or(kMaxVertices), kMaxVertices);
  const std::vector<Drawing> drawings =
      read_drawings(job.drawing, job.index.value_or(0), lake.count > 1 && !job.index ? kMostDrawings : 1);
  std::vector<Vec3> path = path_of(job);
  // The vertices go to the host, and a thread computes them faster than it could fetch them from a GPU.
  Population population(context.choose({}));
  std::optional<Creature> creature;
  if (lake.count == 1 || !job.construction.empty()) {
    context.note(creature.emplace(drawings[0], kit, lake.creature).notes());
  }
  if (lake.count == 1) {
    population.add(*creature, lake.swimmer);
    // With nowhere to go, it swims straight on.
    if (path.empty()) path = {{(creature->forward().x < 0 ? -1e6 : 1e6) * lake.swimmer.size, 0, 0}};
  } else {
    context.note(stock_lake(population, drawings, kit, lake));
  }
  for (const Population::Id id : path.empty() ? std::vector<Population::Id>() : population.ids()) {
    population.set_path(id, path, job.loop);
  }

  const std::unique_ptr<Player> driver = driver_of(job, context);
  const Mesh mesh = mesh_for(job, population);
  context.note(mesh.notes);
  WriteOptions options = context.write_options();
  if (options.compact.fits() && lake.count > 1) {
    options.instances = std::make_shared<const Instances>(population.instances());
  }
  AnimationWriter writer(job.output, mesh, job.frames, options);
  if (job.frames == 1) {
    // A still is the rest pose, without its parts' own animation.
    writer.write(mesh.positions);
  } else {
    const ApplyOptions verified{.verifier = context.verifier(job.frames)};
    context.stream(writer, job.frames, population.chunk_frames(), [&](std::size_t first, FrameView chunk) {
      for (std::size_t f = first; f < first + chunk.frames; ++f) {
        if (driver && f > 0) {
          drive(population, driver->seek(static_cast<double>(f - 1) / options.fps).speed(0));
        }
        population.apply(std::array{f == 0 ? 0 : 1 / options.fps}, chunk.slice(f - first), verified);
      }
    });
  }
  if (!job.construction.empty()) creature->write_construction(job.construction);
  context.commit(writer, job.output);
  context.report("creatures", population.size());
  context.wrote(job.output, job.frames,
                fmt::format("{} with {}", counted(population.size(), "creature"),
                            counted_vertices(mesh.vertex_count())));
}

}  // namespace pliant::jobs
