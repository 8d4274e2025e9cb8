// The tree has four boxes in a node, in floats, which are tested at once. They only rule triangles out: what
// is left is measured in doubles.

#include "mesh/triangle_index.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/parallel.hpp"
#include "mesh/bounds.hpp"
#include "mesh/quad.hpp"

namespace pliant {
namespace {

// Over the diagonal of all the triangles: how far apart two distances may be, and still count as equal. They
// are well above rounding, so that the last bits of a point do not choose its triangle.
constexpr double kTieToSurface = 1e-9;
constexpr double kTieToCentre = 1e-6;
/// Well above the rounding of floats, as a share of the diagonal or of a distance.
constexpr double kFloatSlack = 2e-6;

}  // namespace

/// Its coordinates are about the middle of all the triangles, and over their diagonal.
struct TriangleIndex::Tree {
  struct Node {
    std::array<FloatQuad, 3> low{};
    std::array<FloatQuad, 3> high{};
    /// Triangles in a leaf, and else nodes.
    std::array<Index, 4> children{};
    Index count = 0;
    bool is_leaf = false;
  };
  struct Item {
    FloatQuad low;
    FloatQuad high;
    Index triangle;
  };

  explicit Tree(std::span<const Corners> triangles) {
    Bounds all;
    for (const auto& [a, b, c] : triangles) all.add(std::array{a, b, c});
    centre = all.centre();
    diagonal = all.diagonal();
    scale = diagonal > 0 ? 1 / diagonal : 1;
    std::vector<Item> items(triangles.size());
    for (Index t = 0; t < items.size(); ++t) {
      const auto [a, b, c] =
          std::array{placed(triangles[t].a), placed(triangles[t].b), placed(triangles[t].c)};
      items[t] = {smaller(a, smaller(b, c)), larger(a, larger(b, c)), t};
    }
    nodes.resize(nodes_for(items.size()));
    build(items, 0);
  }

  [[nodiscard]] FloatQuad placed(const Vec3& point) const {
    const Vec3 p = scale * (point - centre);
    return FloatQuad{static_cast<float>(p.x), static_cast<float>(p.y), static_cast<float>(p.z), 0};
  }

  Vec3 centre;
  double diagonal = 0;
  double scale = 1;
  std::vector<Node> nodes;

 private:
  /// How many items each child of a node takes, but for the last. All the leaves but one are full.
  static std::size_t share_of(std::size_t items) {
    std::size_t share = 1;
    while (4 * share < items) share *= 4;
    return share;
  }
  static std::size_t nodes_for(std::size_t items) {
    const std::size_t share = share_of(items);
    if (share == 1) return 1;
    return 1 + items / share * ((share - 1) / 3) + (items % share == 0 ? 0 : nodes_for(items % share));
  }

  /// Sorts the items into runs of `share`, by halving them across their longest side.
  static void split(std::span<Item> items, std::size_t share) {
    if (items.size() <= share) return;
    FloatQuad low = items[0].low + items[0].high;
    FloatQuad high = low;
    for (const Item& item : items) {
      low = smaller(low, item.low + item.high);
      high = larger(high, item.low + item.high);
    }
    const int axis = std::ranges::max({0, 1, 2}, {}, [&](int k) { return high[k] - low[k]; });
    const std::size_t middle = items.size() > 2 * share ? 2 * share : share;
    std::ranges::nth_element(items, items.begin() + static_cast<std::ptrdiff_t>(middle), {},
                             [axis](const Item& item) { return item.low[axis] + item.high[axis]; });
    split(items.first(middle), share);
    split(items.subspan(middle), share);
  }

  /// Fills the nodes from `at` on, and returns their box.
  Item build(std::span<Item> items, std::size_t at) {
    constexpr std::size_t kWorthSharing = 4096;
    const std::size_t share = share_of(items.size());
    Node& node = nodes[at];
    node.is_leaf = share == 1;
    node.count = static_cast<Index>((items.size() + share - 1) / share);
    std::array<Item, 4> boxes{};
    const auto build_child = [&](std::size_t k) {
      const std::span own = items.subspan(k * share, std::min(share, items.size() - k * share));
      node.children[k] = node.is_leaf ? own[0].triangle : static_cast<Index>(at + 1 + k * ((share - 1) / 3));
      boxes[k] = node.is_leaf ? own[0] : build(own, node.children[k]);
    };
    if (!node.is_leaf) split(items, share);
    if (share >= kWorthSharing) {
      share_out(node.count, build_child);
    } else {
      for (std::size_t k = 0; k < node.count; ++k) build_child(k);
    }
    Item all = boxes[0];
    for (Index k = 0; k < node.count; ++k) {
      for (int axis = 0; axis < 3; ++axis) {
        node.low[axis][k] = boxes[k].low[axis];
        node.high[axis][k] = boxes[k].high[axis];
      }
      all = {smaller(all.low, boxes[k].low), larger(all.high, boxes[k].high), kNoIndex};
    }
    return all;
  }
};

/// One query's descent, into the nearest box first.
class TriangleIndex::Search {
 public:
  Search(const TriangleIndex& index, const Vec3& point, double reach, const Vec3& facing,
         const Filter& accepts)
      : index_(index),
        tree_(*index.tree_),
        accepts_(accepts),
        point_(point),
        facing_(facing),
        placed_(tree_.placed(point)),
        reach_(reach) {
    narrow_to(reach);
    visit(tree_.nodes[0]);
  }

  [[nodiscard]] Hit best() {
    if (ties_.empty()) return nearest_;
    ties_.push_back(nearest_);
    keep_least([](const Hit& hit) { return hit.distance; }, kTieToSurface);
    keep_least([&](const Hit& hit) { return norm(index_.corners_[hit.triangle].centre() - point_); },
               kTieToCentre);
    return std::ranges::min(ties_, {}, &Hit::triangle);
  }

 private:
  void visit(const Tree::Node& node) {
    FloatQuad squares{};
    for (int axis = 0; axis < 3; ++axis) {
      const FloatQuad gap =
          larger(larger(node.low[axis] - placed_[axis], placed_[axis] - node.high[axis]), FloatQuad{});
      squares += gap * gap;
    }
    // The bits of a square rise as it does, and its last two are given up to say whose it is.
    std::array<std::uint32_t, 4> order{};
    for (Index k = 0; k < 4; ++k) {
      order[k] = k < node.count ? (std::bit_cast<std::uint32_t>(float{squares[k]}) & kSquare) | k : ~0U;
    }
    for (const auto& [a, b] : {std::pair(0, 1), {2, 3}, {0, 2}, {1, 3}, {1, 2}}) {
      const std::uint32_t least = std::min(order[a], order[b]);
      order[b] = std::max(order[a], order[b]);
      order[a] = least;
    }
    for (const std::uint32_t key : order) {
      if (key > box_bound_) return;
      const Index child = node.children[key & 3U];
      node.is_leaf ? consider(child) : visit(tree_.nodes[child]);
    }
  }

  void consider(Index triangle) {
    if (dot(index_.normals_[triangle], facing_) < 0 || (accepts_ && !accepts_(triangle))) return;
    const Vec3 closest = index_.corners_[triangle].closest_point(point_);
    if (!(dot(closest - point_, closest - point_) < bound_)) return;
    Hit hit{triangle, closest, norm(closest - point_)};
    if (hit.distance > reach_) return;
    if (hit.distance < nearest_.distance) {
      std::swap(hit, nearest_);
      narrow_to(nearest_.distance);
    }
    if (hit && hit.distance * hit.distance < bound_) ties_.push_back(hit);
  }

  /// Leaves room for any triangle that might tie.
  void narrow_to(double distance) {
    const double reach = distance * (1 + kTieToSurface) + 2 * kTieToSurface * tree_.diagonal;
    bound_ = reach * reach + std::numeric_limits<double>::min();
    const double placed = tree_.scale * reach * (1 + kFloatSlack) + kFloatSlack;
    box_bound_ = std::bit_cast<std::uint32_t>(static_cast<float>(placed * placed)) | 3U;
  }

  void keep_least(const auto& length, double tie) {
    const double most = length(std::ranges::min(ties_, {}, length)) + tie * tree_.diagonal;
    std::erase_if(ties_, [&](const Hit& hit) { return length(hit) > most; });
  }

  static constexpr std::uint32_t kSquare = 0x7FFF'FFFCU;

  const TriangleIndex& index_;
  const Tree& tree_;
  const Filter& accepts_;
  Vec3 point_;
  Vec3 facing_;
  FloatQuad placed_;
  double reach_;
  /// The squared distance beyond which no triangle counts, and the bits of that beyond which no box is
  /// opened.
  double bound_ = 0;
  std::uint32_t box_bound_ = 0;
  Hit nearest_;
  /// Others that were as near as the nearest when they were met.
  std::vector<Hit> ties_;
};

TriangleIndex::TriangleIndex(std::span<const Vec3> positions, std::span<const Triangle> triangles) {
  corners_.reserve(triangles.size());
  normals_.reserve(triangles.size());
  for (const Triangle& triangle : triangles) {
    normals_.push_back(corners_.emplace_back(corners_of(positions, triangle)).normal());
  }
  if (!triangles.empty()) tree_ = std::make_unique<Tree>(corners_);
}

TriangleIndex::TriangleIndex(TriangleIndex&&) noexcept = default;
TriangleIndex& TriangleIndex::operator=(TriangleIndex&&) noexcept = default;
TriangleIndex::~TriangleIndex() = default;

TriangleIndex::Hit TriangleIndex::nearest(const Vec3& point, double reach, const Vec3& facing,
                                          const Filter& accepts) const {
  if (corners_.empty()) return {};
  return Search(*this, point, reach, facing, accepts).best();
}

}  // namespace pliant
