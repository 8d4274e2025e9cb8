// pliant example.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "examples/drawings.hpp"
#include "examples/heads.hpp"
#include "examples/people.hpp"
#include "examples/quadrupeds.hpp"

namespace pliant::cli {
namespace {

using Path = std::filesystem::path;

void write_weights(const Path& path, const std::vector<double>& weights) {
  io::write_file(path, fmt::format("{:.4g}\n", fmt::join(weights, "\n")));
}

void write_quadrupeds(const Path& folder) {
  const examples::Quadrupeds animals = examples::make_quadrupeds();
  write_mesh(folder / "dog.obj", animals.dog);
  write_animation(folder / "gallop.npy", animals.dog, animals.gallop);
  write_mesh(folder / "sauropod.obj", animals.sauropod);
  write_markers(folder / "markers.txt", animals.markers);
}

void write_heads(const Path& folder) {
  const examples::Heads heads = examples::make_heads();
  write_mesh(folder / "capture.obj", heads.capture);
  write_mesh(folder / "capture-open.obj", heads.capture_open);
  write_mesh(folder / "head.obj", heads.head);
  write_mesh(folder / "head-sneer.obj", heads.head_sneer);
  write_mesh(folder / "wolf.obj", heads.wolf);
  write_markers(folder / "capture-markers.txt", heads.capture_markers);
  write_markers(folder / "wolf-markers.txt", heads.wolf_markers);
  write_weights(folder / "snout.txt", heads.snout_rigidity);
  write_weights(folder / "cheek.txt", heads.cheek_rigidity);
  const auto& [x, y, z] = heads.pin_position;
  io::write_file(folder / "neck.txt", fmt::format("{}\n", fmt::join(heads.neck, "\n")));
  io::write_file(folder / "pin.txt", fmt::format("{} {:.4f} {:.4f} {:.4f}\n{}\n", heads.pin, x, y, z,
                                                 fmt::join(heads.beyond_cheek, "\n")));
}

void write_creatures(const Path& folder) {
  std::string points = "x,y\n";
  for (const Drawing fish = examples::fish(); const Vec3& p : fish.strokes[0]) {
    points += fmt::format("{},{}\n", p.x, p.y);
  }
  io::write_file(folder / "fish.csv", points);
  write_kit(folder / "reef.json", built_in_parts(BuiltInKit::kReef));
  write_kit(folder / "dragon.json", built_in_parts(BuiltInKit::kDragon));
}

/// As many clips and frames as a small library has, and a cast from slim to stout.
void write_people(const Path& folder) {
  constexpr std::size_t kClips = 37;
  constexpr std::size_t kCast = 8;
  Asset dancer = examples::with_flesh(examples::person({}), 1, 0.02);
  for (std::size_t c = 0; c < kClips; ++c) {
    const bool claps = c % 2 == 0;
    dancer.clips.push_back((claps ? examples::clap : examples::wriggle)(dancer, 27 + c));
    dancer.clips.back().name += fmt::format("-{}", c / 2 + 1);
  }
  write_asset(folder / "dancer.glb", dancer);
  std::vector<Mesh> cast(kCast);
  share_out(kCast, [&](std::size_t k) {
    const auto number = static_cast<double>(k);
    cast[k] = examples::with_flesh(examples::person({.arms = 5 * number}), 0.9 + 0.08 * number, 0.014).mesh;
  });
  for (std::size_t k = 0; k < kCast; ++k) write_mesh(folder / fmt::format("person-{}.obj", k + 1), cast[k]);
}

}  // namespace

void declare(jobs::Table& table, ExampleCommand& command) {
  table
      .choice("name", command.name,
              {{"quadrupeds", Example::kQuadrupeds},
               {"heads", Example::kHeads},
               {"creatures", Example::kCreatures},
               {"people", Example::kPeople}},
              "Which set")
      .positional();
  table.output("output", command.output, "The folder").called("FOLDER").required();
}

void execute(const ExampleCommand& command, Context& context) {
  std::error_code error;
  std::filesystem::create_directories(command.output, error);
  if (error) fail("{}: the folder cannot be made: {}", command.output, error.message());
  constexpr std::array kSets{std::pair("quadrupeds", &write_quadrupeds), std::pair("heads", &write_heads),
                             std::pair("creatures", &write_creatures), std::pair("people", &write_people)};
  const auto [name, write] = kSets.at(static_cast<std::size_t>(command.name));
  write(command.output);
  context.say(fmt::format("wrote the {} in {}", name, command.output));
}

}  // namespace pliant::cli
