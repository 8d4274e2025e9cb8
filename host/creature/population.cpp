// Keeps a population's flat tables in step with its members, and with the backend.

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "core/fail.hpp"
#include "core/similarity.hpp"
#include "creature/anatomy.hpp"
#include "device/backend.hpp"
#include "device/frames.hpp"
#include "interrupt.hpp"

namespace pliant {
namespace {

using creature::Anatomy;

void check_range(std::string_view what, double value, double least, double most) {
  if (!(value >= least && value <= most)) {
    fail("a creature's {} is {}; it must lie between {:g} and {:g}", what, value, least, most);
  }
}

void check_place(const Vec3& p) {
  if (!(dot(p, p) < 1e30)) fail("a creature's position or target is NaN, or past the limit of 1e15");
}

}  // namespace

class Population::State {
 public:
  explicit State(const Execution& execution) : device_(execution), engine_(device_.creature_engine(lake_)) {}

  struct Entry {
    Id id;
    /// Null once it is removed, until the tables are next compiled.
    std::shared_ptr<const Anatomy> anatomy;
    std::vector<Vec3> path{};
  };

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] std::size_t size() const { return entries_.size() - removed_; }
  [[nodiscard]] std::size_t vertex_count() const { return lake_.vertex_count; }

  Id add(const std::shared_ptr<const Anatomy>& anatomy, const Swimmer& swimmer) {
    if (size() == kMaxCreatures) fail("the population is at its limit of {} creatures", kMaxCreatures);
    check_place(swimmer.position);
    check_range("turn", swimmer.turn, -1e6, 1e6);
    check_range("size", swimmer.size, 1e-6, 1e9);
    check_range("speed", swimmer.speed, 0, kFastest);
    check_range("blend", swimmer.blend, 0, 1);
    check_range("part motion", swimmer.part_motion, 0, 10);
    check_range("phase", swimmer.phase, 0, 1);
    edit();
    const std::vector<Vec3>& joints = anatomy->skeleton.joints;
    const Quaternion turn{std::cos(swimmer.turn / 2), {0, std::sin(swimmer.turn / 2), 0}};
    const Mat3 matrix = turn.matrix();
    lake_.members.push_back({lake_.states.size(), 0, 0, swimmer.size, static_cast<float>(swimmer.blend),
                             static_cast<float>(swimmer.part_motion * (1 - swimmer.blend))});
    lake_.orders.push_back({.speed = static_cast<float>(swimmer.speed)});
    lake_.roots.push_back({.position = swimmer.position + swimmer.size * (matrix * joints[0]),
                           .heading = turn,
                           .clock = swimmer.phase});
    for (const Vec3& joint : joints) {
      lake_.states.push_back({.position = matrix * (joint - joints[0]), .turn = turn});
    }
    lake_.vertex_count += anatomy->vertex_count;
    return entries_.emplace_back(Entry{next_id_++, anatomy}).id;
  }

  void remove(Id id) {
    Entry& entry = entries_[index_of(id)];
    edit();
    lake_.vertex_count -= std::exchange(entry.anatomy, nullptr)->vertex_count;
    ++removed_;
  }

  void set_path(Id id, std::span<const Vec3> points, bool loop) {
    const std::size_t m = index_of(id);
    std::for_each(points.begin(), points.end(), check_place);
    entries_[m].path.assign(points.begin(), points.end());
    lake_.orders[m].loop = loop;
    ++lake_.orders[m].serial;
    new_orders_ = true;
  }

  void set_speed(Id id, double speed) {
    check_range("speed", speed, 0, kFastest);
    lake_.orders[index_of(id)].speed = static_cast<float>(speed);
    new_orders_ = true;
  }

  void set_avoidance(bool avoid) {
    if (std::exchange(avoid_, avoid) == avoid) return;
    edit();
    since_look_ = 0;
    for (kernels::RootState& root : lake_.roots) root.push = {};
  }

  /// Returns the steps that it took.
  int advance(double seconds) {
    if (!(seconds >= 0 && seconds <= 1e6)) {
      fail("a population advances by 0 to 1e6 seconds at a time, not {}", seconds);
    }
    send();
    // Whole steps, however the time is cut up; a frame that falls on a step reaches it despite rounding.
    const double due = owed_ + seconds * kCreatureStepsPerSecond;
    const double steps = std::floor(due + 1e-6);
    owed_ = std::abs(due - steps) < 1e-6 ? 0 : due - steps;
    if (steps == 0 || entries_.empty()) return 0;
    swim(*engine_, since_look_, static_cast<int>(steps));
    fetched_ = false;
    return static_cast<int>(steps);
  }

  Mesh mesh() {
    fetch();
    Mesh all{.name = "the population"};
    for (std::size_t m = 0; m < entries_.size(); ++m) {
      if (!entries_[m].anatomy) continue;
      const auto [turn, scale, translation] = placement_of(m);
      append_at_rest(all, *entries_[m].anatomy, {scale * turn, translation}, size() > 1 ? name_of(m) : "");
    }
    return all;
  }

  Instances instances() {
    fetch();
    Instances all;
    std::map<const Anatomy*, Index> shapes;
    for (std::size_t m = 0; m < entries_.size(); ++m) {
      const Anatomy* const anatomy = entries_[m].anatomy.get();
      if (anatomy == nullptr) continue;
      const auto [shape, is_new] = shapes.try_emplace(anatomy, static_cast<Index>(all.shapes.size()));
      if (is_new) append_at_rest(all.shapes.emplace_back(), *anatomy, {}, "");
      all.members.push_back({shape->second, placement_of(m), name_of(m)});
    }
    return all;
  }

  std::vector<Vec3> joints(Id id) {
    const std::size_t m = index_of(id);
    fetch();
    std::vector<Vec3> places(entries_[m].anatomy->skeleton.joints.size());
    for (std::size_t k = 0; k < places.size(); ++k) {
      places[k] = lake_.roots[m].position +
                  lake_.members[m].size * lake_.states[lake_.members[m].first_joint + k].position;
    }
    return places;
  }

  void apply(std::span<const double> seconds, FrameView frames, const ApplyOptions& options) {
    if (!seconds.empty() && frames.vertices != vertex_count()) {
      fail("the population has {}, but there is room for {} coordinates", counted_vertices(vertex_count()),
           3 * frames.vertices);
    }
    check_frames("the output", frames, seconds.size(), vertex_count());
    if (device_.must_move_for(frames.place)) move_to(Device(device_.on_cuda()));
    for (std::size_t f = 0; f < seconds.size(); ++f) {
      check_interrupt();
      std::optional<kernels::Lake> before;
      if (options.verifier != nullptr && !options.verifier->pass(1).empty()) before = snapshot();
      const int since_look = since_look_;
      const int steps = advance(seconds[f]);
      if (vertex_count() == 0) continue;
      engine_->deform(lead(), kernels::points_of(frames.slice(f)), options.stream);
      if (before) verify(*before, since_look, steps, frames.slice(f), *options.verifier);
    }
  }

 private:
  static constexpr double kFastest = 20;

  /// They look around at the same steps, however the time is cut up.
  void swim(kernels::CreatureEngine& engine, int& since_look, int steps) const {
    if (!avoid_) return engine.step(steps);
    for (int some = 0; steps > 0; steps -= some) {
      if (since_look == 0) engine.look_around();
      some = std::min(steps, kernels::swim::kStepsBetweenLooks - since_look);
      engine.step(some);
      since_look = (since_look + some) % kernels::swim::kStepsBetweenLooks;
    }
  }

  [[nodiscard]] double lead() const { return owed_ / kCreatureStepsPerSecond; }

  [[nodiscard]] std::string name_of(std::size_t m) const {
    return fmt::format("creature_{}", entries_[m].id);
  }

  /// Of a member's shape at rest.
  [[nodiscard]] Similarity placement_of(std::size_t m) const {
    return Similarity{lake_.roots[m].heading.matrix(), lake_.members[m].size, lake_.roots[m].position} *
           Similarity{.translation = -entries_[m].anatomy->skeleton.joints[0]};
  }

  void move_to(const Device& device) {
    edit();
    engine_ = device.creature_engine(lake_);
    device_ = device;
  }

  kernels::Lake snapshot() {
    send();
    fetch();
    return lake_;
  }

  /// Takes the last advance again, from the state before it. Over a whole swim the backends would drift
  /// apart, as any two simulations do that round differently.
  void verify(kernels::Lake& before, int since_look, int steps, ConstFrameView found,
              Verifier& verifier) const {
    const auto engine = Device(Device::on_reference()).creature_engine(before);
    engine->send_all();
    swim(*engine, since_look, steps);
    Animation expected(found.vertices, 1);
    engine->deform(lead(), kernels::points_of(expected.view()), nullptr);
    compare(verifier, 0, {found, expected.view(), {"the population", diagonal(expected.positions())}},
            device_.execution().device);
  }

  [[nodiscard]] std::size_t index_of(Id id) const {
    const auto found = std::partition_point(entries_.begin(), entries_.end(),
                                            [&](const Entry& entry) { return entry.id < id; });
    if (found == entries_.end() || found->id != id || !found->anatomy) {
      fail("the population has no creature {}", id);
    }
    return static_cast<std::size_t>(found - entries_.begin());
  }

  void fetch() {
    if (!fetched_) engine_->fetch_states();
    fetched_ = true;
  }

  void edit() {
    fetch();
    new_members_ = true;
  }

  /// Lays the tables out afresh, without the members that were removed. Members share their species, and
  /// species their kits.
  void compile() {
    kernels::Lake next;
    std::map<const void*, Index> known;
    for (std::size_t m = 0; m < entries_.size(); ++m) {
      const Anatomy* const anatomy = entries_[m].anatomy.get();
      if (anatomy == nullptr) continue;
      if (known.try_emplace(anatomy->kit.get(), static_cast<Index>(next.parts.size())).second) {
        add_kit(*anatomy->kit, next);
      }
      if (known.try_emplace(anatomy, static_cast<Index>(next.species.size())).second) {
        add_species(*anatomy, known[anatomy->kit.get()], next);
      }
      const kernels::Member& old = lake_.members[m];
      next.members.push_back(
          {next.states.size(), next.vertex_count, known[anatomy], old.size, old.blend, old.part_motion});
      next.orders.push_back(lake_.orders[m]);
      next.roots.push_back(lake_.roots[m]);
      std::copy_n(&lake_.states[old.first_joint], anatomy->skeleton.joints.size(),
                  std::back_inserter(next.states));
      next.vertex_count += anatomy->vertex_count;
      next.reach = std::max(next.reach, 2 * kernels::swim::kRoom * old.size);
    }
    lake_ = std::move(next);
    std::erase_if(entries_, [](const Entry& entry) { return !entry.anatomy; });
    removed_ = 0;
  }

  static void add_kit(const creature::FittedKit& kit, kernels::Lake& lake) {
    for (const kernels::PartTable& table : kit.tables) {
      lake.parts.emplace_back(table).first += lake.part_points.size();
    }
    lake.part_points.insert(lake.part_points.end(), kit.points.begin(), kit.points.end());
  }

  static void add_species(const Anatomy& anatomy, Index first_part, kernels::Lake& lake) {
    const creature::MedialAxis& skeleton = anatomy.skeleton;
    const auto size = [](const auto& values) { return static_cast<Index>(values.size()); };
    lake.species.push_back({size(lake.joints), size(skeleton.joints), size(lake.spaces), size(anatomy.spaces),
                            anatomy.vertex_count, kernels::fast::narrowed(skeleton.forward),
                            skeleton.forward.x < 0 ? -1.0F : 1.0F});
    for (std::size_t k = 0; k < skeleton.joints.size(); ++k) {
      lake.joints.push_back(
          {kernels::fast::narrowed(skeleton.joints[k] - skeleton.joints[skeleton.parents[k]]),
           skeleton.parents[k]});
    }
    for (const kernels::Space& space : anatomy.spaces) lake.spaces.emplace_back(space).part += first_part;
  }

  void send() {
    if (!new_members_ && !new_orders_) return;
    if (new_members_) compile();
    lake_.path_points.clear();
    for (std::size_t m = 0; m < entries_.size(); ++m) {
      lake_.orders[m].first_point = lake_.path_points.size();
      lake_.orders[m].point_count = static_cast<Index>(entries_[m].path.size());
      lake_.path_points.insert(lake_.path_points.end(), entries_[m].path.begin(), entries_[m].path.end());
    }
    new_members_ ? engine_->send_all() : engine_->send_orders();
    new_members_ = new_orders_ = false;
  }

  Device device_;
  kernels::Lake lake_;
  std::unique_ptr<kernels::CreatureEngine> engine_;
  /// As the lake's members, and so in the order of their ids.
  std::vector<Entry> entries_;
  std::size_t removed_ = 0;
  Id next_id_ = 0;
  /// The part of a step that has passed and is not yet taken.
  double owed_ = 0;
  bool avoid_ = false;
  int since_look_ = 0;
  bool fetched_ = true;
  bool new_members_ = true;
  bool new_orders_ = false;
};

Population::Population(const Execution& execution) : state_(std::make_unique<State>(execution)) {}
Population::Population(Population&&) noexcept = default;
Population& Population::operator=(Population&&) noexcept = default;
Population::~Population() = default;

const Execution& Population::execution() const { return state_->device().execution(); }

std::size_t Population::chunk_frames() const {
  // Nothing is shared between frames, so a chunk is no larger than a stream's steps need.
  constexpr std::size_t kEnoughBytes = std::size_t{8} << 20U;
  const std::size_t frame_bytes = std::max<std::size_t>(vertex_count(), 1) * sizeof(Vec3);
  return std::min(state_->device().chunk_frames(frame_bytes), kEnoughBytes / frame_bytes + 1);
}

std::size_t Population::size() const { return state_->size(); }
std::size_t Population::vertex_count() const { return state_->vertex_count(); }

std::vector<Population::Id> Population::ids() const {
  std::vector<Id> all;
  for (const State::Entry& entry : state_->entries()) {
    if (entry.anatomy) all.push_back(entry.id);
  }
  return all;
}

Population::Id Population::add(const Creature& creature, const Swimmer& swimmer) {
  return state_->add(creature.anatomy_, swimmer);
}
void Population::remove(Id id) { state_->remove(id); }
void Population::set_path(Id id, std::span<const Vec3> points, bool loop) {
  state_->set_path(id, points, loop);
}
void Population::set_speed(Id id, double speed) { state_->set_speed(id, speed); }
void Population::set_avoidance(bool avoid) { state_->set_avoidance(avoid); }
void Population::advance(double seconds) { state_->advance(seconds); }
Mesh Population::mesh() { return state_->mesh(); }
Instances Population::instances() { return state_->instances(); }
std::vector<Vec3> Population::joints(Id id) { return state_->joints(id); }
void Population::apply(std::span<const double> seconds, FrameView frames, const ApplyOptions& options) {
  state_->apply(seconds, frames, options);
}

}  // namespace pliant
