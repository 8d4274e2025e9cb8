#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "pliant/animation.hpp"
#include "pliant/backend.hpp"
#include "pliant/mesh.hpp"
#include "pliant/verify.hpp"

// A skeleton and a skin that reproduce frames. See docs/engines.md. To write one, see `CompactOptions`.

namespace pliant::skinning {
class Poser;
}

#pragma GCC visibility push(default)
namespace pliant {

inline constexpr std::size_t kMaxBones = 256;

/// A plan: it depends on no frame's poses. A *pose* is the rigid motion of one bone, from the mesh at rest.
struct Skin {
  /// Where a bone meets its parent, at rest. A root's is in its middle.
  struct Joint {
    Index parent = kNoIndex;
    Vec3 position{};
  };
  /// Heaviest first. The weights add up to 1, and those that are not used are 0.
  struct Influences {
    std::array<Index, 4> bones{};
    std::array<double, 4> weights{};
  };

  std::vector<Vec3> rest{};
  /// One for each bone. The first is a root, and each parent comes before its children. A piece of the mesh
  /// that goes its own way has a root of its own.
  std::vector<Joint> joints{};
  /// One for each vertex.
  std::vector<Influences> influences{};

  /// The frames that these poses give, which are frames × bones.
  [[nodiscard]] Animation play(std::span<const Affine> poses) const;
};

/// At most `bones` bones, and fewer only if the others would move nothing. A long animation is represented by
/// its most different frames. Backends may settle on different skins that are about equally good.
Skin fit_skin(const Mesh& mesh, ConstFrameView frames, std::size_t bones, const Execution& execution = {});

/// Finds the poses that bring a skin nearest to frames, each on its own. One thread uses it at a time.
class SkinWorkspace {
 public:
  explicit SkinWorkspace(const Skin& skin, const Execution& execution = {});
  SkinWorkspace(SkinWorkspace&&) noexcept;
  SkinWorkspace& operator=(SkinWorkspace&&) noexcept;
  ~SkinWorkspace();

  [[nodiscard]] const Execution& execution() const;
  /// The frames are on the host, and `poses` has room for frames × bones.
  void apply(ConstFrameView frames, std::span<Affine> poses, const ApplyOptions& options = {});

 private:
  std::unique_ptr<skinning::Poser> poser_;
};

}  // namespace pliant
#pragma GCC visibility pop
