#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pliant/lattice.hpp"
#include "pliant/scene.hpp"
#include "scene/track.hpp"

namespace pliant::scene {

/// What moves a mesh's own vertices.
class Source {
 public:
  virtual ~Source() = default;

  /// In seconds; 0 if it has no end.
  [[nodiscard]] virtual double duration() const = 0;
  /// Fills a frame for each time.
  virtual void sample(std::span<const double> times, const Execution& execution, Animation& frames) const = 0;
};

/// Every node stands for a list of points, and a motion that carries them into its parent's space.
struct Node {
  enum class Rule {
    kLeaf,
    /// Its children's points, one after another.
    kGroup,
    /// The same for an initial and a final lattice, with the final one's motion scaled by `strength`.
    kTool,
    /// Its first child's points, deformed by the second child.
    kAffd,
    /// A blend of two children, which are its `keys`.
    kMetamorphic,
  };
  /// What the points are. A tool's are its initial lattice's and then its final lattice's.
  enum class Kind { kMesh, kLattice, kTool };

  /// For messages: the file, and the keys that lead here.
  std::string place{};
  Rule rule = Rule::kLeaf;
  Kind kind = Kind::kMesh;
  /// They come earlier in the graph.
  std::vector<std::size_t> children{};
  Motion motion{};
  std::size_t point_count = 0;
  std::size_t corner_count = 0;

  /// A leaf's points; with faces, for a mesh.
  std::shared_ptr<const Mesh> mesh{};
  std::shared_ptr<const Source> source{};
  /// A lattice uses only the size, and `curved` for one that is not a box at all times.
  LatticeLayout layout{};
  Track strength{.values = {{1}}};
  std::vector<double> weights{};
  std::vector<Key> keys{};
  /// What outputs call the faces under this node, unless a nearer node names them.
  std::string name{};

  /// Whether its points are the same at all times.
  bool still = true;
  /// The most AFFD nodes on a path from here down. Those of one level run as one batch.
  std::size_t level = 0;
  std::size_t depth = 1;
};

struct Graph {
  /// The root is the last.
  std::vector<Node> nodes;
  Mesh mesh;
  double fps = kDefaultFps;
  double duration = 0;
  std::vector<std::filesystem::path> files;

  /// Checks that the node's children fit together, and fills in what follows from them. Returns its index.
  std::size_t add(Node node);
  /// The faces under a node of meshes.
  [[nodiscard]] Mesh mesh_of(std::size_t node) const;
};

}  // namespace pliant::scene
