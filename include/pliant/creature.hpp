#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/io.hpp"
#include "pliant/mesh.hpp"
#include "pliant/verify.hpp"

// Creatures from sketches (Yamamoto, Takeda, Ando and Kawano, "Darwin's Lake"). See docs/creatures.md.

namespace pliant::creature {
struct FittedKit;
struct Anatomy;
}  // namespace pliant::creature

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr std::size_t kMaxDrawingPoints = 200'000;
inline constexpr std::size_t kMaxStrokes = 2'000;
inline constexpr std::size_t kMaxCreatures = 2'000'000;
inline constexpr std::size_t kMaxPartVertices = 100'000;
inline constexpr std::size_t kMaxPartFrames = 1'000;
/// Motion is worked out at this rate, whatever the frame rate.
inline constexpr int kCreatureStepsPerSecond = 120;

/// Lines in the xy plane, with y up, at any scale.
struct Drawing {
  using Line = std::vector<Vec3>;

  /// What messages call this drawing.
  std::string name{};
  std::vector<Line> strokes{};
  /// The borders of filled shapes.
  std::vector<Line> shapes{};
  /// What its file held that a drawing cannot. A creature's notes start with these.
  Notes notes{};
};

/// Reads a point list (CSV or JSON), an SVG, or one line of a Quick, Draw! ndjson.
Drawing read_drawing(const std::filesystem::path& path, std::size_t index = 0);
/// Up to `most` of a file's drawings, from `first` on.
std::vector<Drawing> read_drawings(const std::filesystem::path& path, std::size_t first, std::size_t most);

enum class PartRole { kHead, kBody, kJunction, kTail, kFin };

/// A designer's mesh. It runs along +x, from the opening where it joins its neighbour.
struct KitPart {
  Mesh mesh{};
  /// Empty, or a loop.
  Animation animation{};
  double fps = kDefaultFps;
};

/// A part for each `PartRole`, in that order.
using KitParts = std::array<KitPart, 5>;

enum class BuiltInKit { kReef, kDragon };
KitParts built_in_parts(BuiltInKit kit);

/// Parts, fitted to the deformation spaces. Immutable, cheap to copy, and can be shared between threads.
class Kit {
 public:
  explicit Kit(const KitParts& parts = built_in_parts(BuiltInKit::kReef));

  /// Says where the parts' openings do not meet.
  [[nodiscard]] const Notes& notes() const;

 private:
  friend class Creature;
  std::shared_ptr<const creature::FittedKit> fitted_;
};

/// `files`, if given, gets the paths that the kit names.
KitParts read_kit(const std::filesystem::path& path, std::vector<std::filesystem::path>* files = nullptr);
/// Writes a kit file, with its parts beside it.
void write_kit(const std::filesystem::path& path, const KitParts& parts);

struct CreatureOptions {
  /// The head is at the end that lies furthest this way; by default, at the wider end.
  std::optional<Vec3> head{};
  /// A control plane's height over its rib's length.
  double thickness = 0.6;
  /// How far round the colour wheel its vertex colours go, in turns.
  double hue = 0;
};

/// A skeleton and its parts. Immutable, cheap to copy, and can be shared between threads.
class Creature {
 public:
  explicit Creature(const Drawing& drawing, const Kit& kit = Kit(), const CreatureOptions& options = {});

  /// At rest: as it was drawn, about the origin, with a longest side of 1.
  [[nodiscard]] Mesh mesh() const;
  [[nodiscard]] std::size_t vertex_count() const;
  /// The closed outline that the strokes gave, in the same space.
  [[nodiscard]] std::span<const Vec3> outline() const;
  /// The unit vector from its tail towards its head.
  [[nodiscard]] Vec3 forward() const;
  [[nodiscard]] const Notes& notes() const;

  /// A PNG of the outline, its triangles, the ribs and the spine.
  void write_construction(const std::filesystem::path& path) const;

 private:
  friend class Population;
  std::shared_ptr<const creature::Anatomy> anatomy_;
};

/// How one member of a population starts and moves.
struct Swimmer {
  /// Of the creature's own origin.
  Vec3 position{};
  /// Radians about y.
  double turn = 0;
  double size = 1;
  /// Cruising, in its own sizes a second.
  double speed = 0.6;
  /// The paper's b, for each step: 1 is rigid, and soft tissue has 0.05 or less.
  double blend = 0.05;
  /// How much of its parts' own animation shows, beside a further factor of 1 − `blend`.
  double part_motion = 1;
  /// Where in its stroke it starts, from 0 to 1.
  double phase = 0;
};

/// Creatures of any shapes that swim as one batch. One thread uses it at a time.
class Population {
 public:
  using Id = std::uint64_t;

  explicit Population(const Execution& execution = {});
  Population(Population&&) noexcept;
  Population& operator=(Population&&) noexcept;
  ~Population();

  /// With the backend in use. `Backend::kAuto` starts on the CPU, as a GPU is no faster for vertices that go
  /// to the host, and changes to CUDA at the first frames on a device.
  [[nodiscard]] const Execution& execution() const;
  [[nodiscard]] Backend backend() const { return execution().backend; }
  /// How many frames to ask for at a time within `Execution::memory`.
  [[nodiscard]] std::size_t chunk_frames() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t vertex_count() const;
  /// In the order in which their vertices lie: the order of adding.
  [[nodiscard]] std::vector<Id> ids() const;

  /// It stays where it is until it gets a target or a path.
  Id add(const Creature& creature, const Swimmer& swimmer = {});
  void remove(Id id);
  /// Its head swims there, and stops.
  void set_target(Id id, const Vec3& target) { set_path(id, {&target, 1}, false); }
  /// Its head passes within its own size of each point in turn.
  void set_path(Id id, std::span<const Vec3> points, bool loop);
  void set_speed(Id id, double speed);
  /// Whether they keep out of each other's way, which at first they do not.
  void set_avoidance(bool avoid);

  void advance(double seconds);

  /// Everyone's faces, at rest where each now is.
  [[nodiscard]] Mesh mesh();
  /// The same, as copies of the few shapes that they have.
  [[nodiscard]] Instances instances();
  /// Where its joints are, the head's first.
  [[nodiscard]] std::vector<Vec3> joints(Id id);

  /// For each entry of `seconds`: advances by it, and then fills a frame with everyone's vertices. Floats are
  /// the faster. A verifier takes each frame that it checks again from the state before that advance.
  void apply(std::span<const double> seconds, FrameView frames, const ApplyOptions& options = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

struct LakeOptions {
  std::size_t count = 100;
  std::uint32_t seed = 0;
  CreatureOptions creature{};
  /// Sizes and speeds vary about this one's.
  Swimmer swimmer{};
  /// A lake that would have more vertices is refused before any creature is added.
  std::optional<std::size_t> most_vertices{};
  /// Turns the population's avoidance on.
  bool avoid = false;
  /// Gives each shape a hue of its own.
  bool vary_colors = false;
};

/// Adds varied creatures, each on a round of its own through a lake that grows with their number. Drawings
/// that give no creature are left out, with a note.
Notes stock_lake(Population& population, std::span<const Drawing> drawings, const Kit& kit,
                 const LakeOptions& options);

}  // namespace pliant
#pragma GCC visibility pop
