#include "pliant/morph.hpp"

#include <algorithm>

#include "core/backend.hpp"
#include "core/fail.hpp"
#include "core/progress.hpp"
#include "morph/plan.hpp"

namespace pliant {

Morph Morph::facets(const Mesh& a, const Mesh& b, std::span<const Index> main) {
  return Morph(std::make_shared<const morph::Plan>(morph::plan_facets(a, b, main)));
}

Morph Morph::surface(const Mesh& a, const Mesh& b, std::span<const Marker> markers) {
  return Morph(std::make_shared<const morph::Plan>(morph::plan_surface(a, b, markers)));
}

const Mesh& Morph::mesh() const { return plan_->mesh; }
const Notes& Morph::notes() const { return plan_->notes; }

Animation Morph::frames(std::size_t count, const Execution& execution) const {
  Animation result(mesh().vertex_count(), count);
  MorphWorkspace(*this, execution).evaluate(progress_of(0, count, count), result);
  return result;
}

struct MorphWorkspace::State {
  /// Adds to each straight path what its node's path departs from a straight one.
  void bend(std::span<const double> amounts, Animation& frames, std::size_t first) {
    const morph::Skin& skin = *plan->skin;
    loose.resize(amounts.size());
    for (std::size_t f = 0; f < amounts.size(); ++f) skin.pose(amounts[f], loose.frame(f));
    solver->apply(loose, solved);
    for (std::size_t f = 0; f < amounts.size(); ++f) {
      // The ends are known exactly.
      if (amounts[f] == 0 || amounts[f] == 1) continue;
      const std::span<Vec3> departures = solved[0].frames.frame(f);
      const std::span<Vec3> frame = frames.frame(first + f);
      for (std::size_t node = 0; node < departures.size(); ++node) {
        departures[node] -= frame[skin.vertex_of[node]];
      }
      for (std::size_t v = 0; v < frame.size(); ++v) frame[v] += departures[skin.node_of[v]];
    }
  }

  std::shared_ptr<const morph::Plan> plan;
  std::size_t chunk_frames;
  std::unique_ptr<TransferWorkspace> solver{};
  Animation loose{};
  std::vector<TransferResult> solved{};
};

MorphWorkspace::MorphWorkspace(const Morph& morph, const Execution& execution)
    : state_(std::make_unique<State>(State{
          morph.plan_, Device(execution).chunk_frames(4 * morph.mesh().vertex_count() * sizeof(Vec3))})) {
  if (const std::optional<morph::Skin>& skin = state_->plan->skin) {
    state_->solver = std::make_unique<TransferWorkspace>(skin->transfer, execution);
    state_->chunk_frames = state_->solver->chunk_frames();
    state_->loose = Animation(3 * skin->triangles.size());
  }
}

MorphWorkspace::MorphWorkspace(MorphWorkspace&&) noexcept = default;
MorphWorkspace& MorphWorkspace::operator=(MorphWorkspace&&) noexcept = default;
MorphWorkspace::~MorphWorkspace() = default;

std::size_t MorphWorkspace::chunk_frames() const { return state_->chunk_frames; }

void MorphWorkspace::evaluate(std::span<const double> amounts, Animation& frames) {
  if (!std::all_of(amounts.begin(), amounts.end(), [](double t) { return std::abs(t) <= 1e3; })) {
    fail("an amount is NaN, or far outside 0 to 1");
  }
  const morph::Plan& plan = *state_->plan;
  if (frames.vertex_count() != plan.last_frame.size()) frames = Animation(plan.last_frame.size());
  frames.resize(amounts.size());
  for (std::size_t f = 0; f < amounts.size(); ++f) {
    std::transform(plan.mesh.positions.begin(), plan.mesh.positions.end(), plan.last_frame.begin(),
                   frames.frame(f).begin(),
                   [t = amounts[f]](const Vec3& from, const Vec3& to) { return lerp(from, to, t); });
  }
  for (std::size_t first = 0; plan.skin && first < amounts.size(); first += chunk_frames()) {
    state_->bend(amounts.subspan(first, std::min(chunk_frames(), amounts.size() - first)), frames, first);
  }
}

}  // namespace pliant
