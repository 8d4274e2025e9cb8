#include "formats/fbx/skin.hpp"

#include <algorithm>
#include <cmath>

namespace pliant::io::fbx {
namespace {

Affine cluster_matrix(const Object& cluster, const Records& records, std::string_view name) {
  const std::vector<double> m = records.find(name).finite_numbers();
  if (m.size() != 16) {
    cluster.record.file->error("a skin's {} has {}, and not 16", name, counted(m.size(), "number"));
  }
  return {{{m[0], m[4], m[8]}, {m[1], m[5], m[9]}, {m[2], m[6], m[10]}}, {m[12], m[13], m[14]}};
}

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

}  // namespace pliant::io::fbx
