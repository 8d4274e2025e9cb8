#include "io/fbx/skin.hpp"

#include <algorithm>
#include <cmath>

#include "core/rotation.hpp"

namespace pliant::io::fbx {
namespace {

Affine cluster_matrix(const Object& cluster, const Records& records, std::string_view name) {
  const std::vector<double> m = records.find(name).finite_numbers();
  if (m.size() != 16) {
    cluster.record.file->error("a skin's {} has {}, and not 16", name, counted(m.size(), "number"));
  }
  return {{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}, {m[12], m[13], m[14]}};
}

/// A stretch, and then a rigid motion as a dual quaternion. Weighted sums of these blend skins without the
/// loss of volume that matrices have: Kavan, Collins, Žára and O'Sullivan, "Geometric Skinning with
/// Approximate Dual Quaternion Blending" (2008).
struct DualMotion {
  static DualMotion of(const Affine& map) {
    const Mat3 columns = transpose(map.linear);
    const double hand = determinant(columns) < 0 ? -1 : 1;
    const Rotation turn =
        Rotation::of(transpose({hand * normalized(columns.x), normalized(columns.y), normalized(columns.z)}));
    return {turn, Rotation{0, 0.5 * map.translation} * turn,
            rotation_by(turn.inverse().vector()) * map.linear};
  }

  void add(double weight, const DualMotion& other) {
    // A quaternion and its negative are one turn; the nearer goes the short way round.
    const double signed_weight = real.inner(other.real) < 0 ? -weight : weight;
    real = {real.w + signed_weight * other.real.w, real.v + signed_weight * other.real.v};
    dual = {dual.w + signed_weight * other.dual.w, dual.v + signed_weight * other.dual.v};
    stretch = stretch + weight * other.stretch;
  }

  Vec3 operator()(const Vec3& point) const {
    const Rotation moved = real * Rotation{0, stretch * point} * real.inverse();
    return (moved.v + 2 * (dual * real.inverse()).v) / real.inner(real);
  }

  Rotation real{0};
  Rotation dual{0};
  Mat3 stretch = 0 * Mat3{};
};

}  // namespace

Skin::Skin(const Object& object, const Nodes& nodes, std::size_t vertex_count) : totals_(vertex_count) {
  for (const Object* cluster : object.all("Deformer", "Cluster")) add(*cluster, nodes);
  for (Cluster& cluster : clusters_) {
    for (std::size_t i = 0; i < cluster.vertices.size(); ++i) {
      const double total = totals_[cluster.vertices[i]];
      cluster.weights[i] = total > 0 ? cluster.weights[i] / total : 0;
    }
  }
  read_method(object.record.children());
}

void Skin::add(const Object& object, const Nodes& nodes) {
  const Records records = object.record.children();
  const Record indexes = records.find("Indexes");
  const std::vector<double> vertices = indexes.numbers();
  std::vector<double> weights = records.find("Weights").finite_numbers();
  if (vertices.size() != weights.size()) {
    object.record.file->error("a skin has {} for {}", counted(weights.size(), "weight"),
                              counted_vertices(vertices.size()));
  }
  if (vertices.empty()) return;
  const std::optional<std::size_t> node = nodes.find(object.first("Model"));
  if (!node) {
    ++lost_joints_;
    return;
  }
  additive_ = additive_ || records.find("Mode").value().text == "Additive";
  Cluster cluster{*node, cluster_matrix(object, records, "Transform"),
                  cluster_matrix(object, records, "TransformLink"), std::vector<Index>(vertices.size()),
                  std::move(weights)};
  for (std::size_t i = 0; i < vertices.size(); ++i) {
    cluster.vertices[i] = index_below(vertices[i], totals_.size(), indexes);
    totals_[cluster.vertices[i]] += cluster.weights[i];
  }
  clusters_.push_back(std::move(cluster));
}

void Skin::read_method(const Records& records) {
  const std::string_view method = records.find("SkinningType").value().text;
  if (method == "DualQuaternion") dual_shares_.assign(totals_.size(), 1);
  if (method != "Blend") return;
  const Record indexes = records.find("Indexes");
  const std::vector<double> vertices = indexes.numbers();
  const std::vector<double> shares = records.find("BlendWeights").finite_numbers();
  for (std::size_t i = 0; i < std::min(vertices.size(), shares.size()); ++i) {
    if (shares[i] <= 0) continue;
    dual_shares_.resize(totals_.size());
    dual_shares_[index_below(vertices[i], totals_.size(), indexes)] = std::min(shares[i], 1.0);
  }
}

std::vector<Vec3> Skin::by_dual_quaternions(std::span<const Affine> joints,
                                            std::span<const Vec3> points) const {
  std::vector<DualMotion> sums(points.size());
  for (std::size_t c = 0; c < clusters_.size(); ++c) {
    const Cluster& cluster = clusters_[c];
    const DualMotion motion = DualMotion::of(joints[c] * cluster.from_mesh);
    for (std::size_t i = 0; i < cluster.vertices.size(); ++i) {
      sums[cluster.vertices[i]].add(cluster.weights[i], motion);
    }
  }
  std::vector<Vec3> moved(points.size());
  for (std::size_t v = 0; v < points.size(); ++v) {
    if (totals_[v] > 0) moved[v] = sums[v](points[v]);
  }
  return moved;
}

void Skin::apply(std::span<const Affine> joints, const Affine& own, std::span<Vec3> points) const {
  std::vector<Vec3> moved(points.size());
  for (std::size_t c = 0; c < clusters_.size(); ++c) {
    const Cluster& cluster = clusters_[c];
    const Affine map = joints[c] * cluster.from_mesh;
    for (std::size_t i = 0; i < cluster.vertices.size(); ++i) {
      moved[cluster.vertices[i]] += cluster.weights[i] * map(points[cluster.vertices[i]]);
    }
  }
  if (!dual_shares_.empty()) {
    const std::vector<Vec3> other = by_dual_quaternions(joints, points);
    for (std::size_t v = 0; v < points.size(); ++v) moved[v] += dual_shares_[v] * (other[v] - moved[v]);
  }
  for (std::size_t v = 0; v < points.size(); ++v) points[v] = totals_[v] > 0 ? moved[v] : own(points[v]);
}

}  // namespace pliant::io::fbx
