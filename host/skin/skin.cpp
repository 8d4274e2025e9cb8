#include "pliant/skin.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "cpu/threads.hpp"
#include "skin/fit.hpp"
#include "skin/poser.hpp"

namespace pliant {

using kernels::cpu::Threads;
using skinning::Frames;
using skinning::Poser;

Animation Skin::play(std::span<const Affine> poses) const {
  const skinning::BoundMesh mesh(*this);
  if (poses.size() % joints.size() != 0) {
    fail("{} are not whole frames of {}", counted(poses.size(), "pose"), counted(joints.size(), "bone"));
  }
  Animation frames(rest.size(), poses.size() / joints.size());
  for (std::size_t f = 0; f < frames.frame_count(); ++f) {
    std::ranges::copy(mesh.posed(poses.subspan(f * joints.size())), frames.frame(f).begin());
  }
  return frames;
}

Skin fit_skin(const Mesh& mesh, ConstFrameView frames, std::size_t bones, const Execution& execution) {
  validate(mesh);
  const Frames checked = Frames::of(frames, mesh.vertex_count());
  const Device device(execution,
                      skinning::fitting_workload(std::max<std::size_t>(frames.vertices, 1), frames.frames));
  Skin skin;
  Threads(thread_count(execution)).run([&] { skin = skinning::fit_skin(mesh, checked, bones, device); });
  return skin;
}

SkinWorkspace::SkinWorkspace(const Skin& skin, const Execution& execution) {
  const auto endless = static_cast<std::size_t>(Workload::kEndless);
  const Device device(execution, Poser::workload(skin.rest.size(), skin.joints.size(), endless));
  poser_ = std::make_unique<Poser>(skinning::BoundMesh(skin), skinning::Joints::kLoose, device);
}

SkinWorkspace::SkinWorkspace(SkinWorkspace&&) noexcept = default;
SkinWorkspace& SkinWorkspace::operator=(SkinWorkspace&&) noexcept = default;
SkinWorkspace::~SkinWorkspace() = default;

const Execution& SkinWorkspace::execution() const { return poser_->execution(); }

void SkinWorkspace::apply(ConstFrameView frames, std::span<Affine> poses, const ApplyOptions& options) {
  const std::size_t bones = poser_->mesh().joints.size();
  const Frames checked = Frames::of(frames, poser_->mesh().rest.size());
  if (poses.size() != frames.frames * bones) {
    fail("{} of {} need room for {} poses, and there is room for {}", counted(frames.frames, "frame"),
         counted(bones, "bone"), frames.frames * bones, poses.size());
  }
  Threads(execution().threads).run([&] {
    poser_->pose(checked, options.verifier, [&](std::size_t f, std::span<const Affine> found) {
      std::ranges::copy(found, &poses[f * bones]);
    });
  });
}

}  // namespace pliant
