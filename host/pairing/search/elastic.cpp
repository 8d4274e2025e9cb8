#include "pairing/search/elastic.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/similarity.hpp"
#include "interrupt.hpp"
#include "linear/cholesky.hpp"
#include "linear/sparse_builder.hpp"

namespace pliant::pairing {
namespace {

/// The length that a difference of 1 between normals counts as.
constexpr double kNormalLength = 0.15;
/// The same for a limb's whole length, as a multiple of the stiffness.
constexpr double kLimbLength = 2;
constexpr double kBending = 1;
/// A patch slides freely along the other surface by this much of a patch.
constexpr double kSlack = 0.5;
/// A pin draws as much as this share of the area does.
constexpr double kPinWeight = 0.2;

constexpr std::size_t kLanes = 4;
using Lanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;

/// What is compared of a patch: its place, its normal, and how far along which limb it lies.
struct Features {
  float x, y, z, nx, ny, nz, along, limb;
};

Features features_of(const Vec3& place, const Vec3& normal, Index limb, double along) {
  const auto f = [](double value) { return static_cast<float>(value); };
  return {f(place.x),
          f(place.y),
          f(place.z),
          f(normal.x),
          f(normal.y),
          f(normal.z),
          limb == kNoIndex ? 0 : f(along),
          f(limb)};
}

double telling_area(const Proxy& proxy, Index patch) {
  return proxy.patches.areas[patch] * (0.05 + std::pow(proxy.limbs.along[patch], 4));
}

struct Nearest {
  Index patch = 0;
  double cost = 0;
};

/// The nearest of `b` to each of `a`, and the reverse. With so many dimensions and so few points, comparing
/// all pairs in SIMD lanes beats a tree.
std::array<std::vector<Nearest>, 2> nearest_both_ways(std::span<const Features> a,
                                                      std::span<const Features> b) {
  constexpr float kFar = 1e30F;
  struct Block {
    Lanes x, y, z, nx, ny, nz, along, limb, number, least, nearest;
  };
  std::vector<Block> blocks((b.size() + kLanes - 1) / kLanes);
  for (std::size_t i = 0; i < blocks.size() * kLanes; ++i) {
    const std::size_t j = std::min(i, b.size() - 1);
    const std::size_t k = i % kLanes;
    Block& block = blocks[i / kLanes];
    block.x[k] = b[j].x, block.y[k] = b[j].y, block.z[k] = b[j].z;
    block.nx[k] = b[j].nx, block.ny[k] = b[j].ny, block.nz[k] = b[j].nz;
    block.along[k] = b[j].along, block.limb[k] = b[j].limb;
    block.number[k] = static_cast<float>(j);
    block.least[k] = kFar;
  }
  const auto square = [](Lanes value) { return value * value; };
  std::array<std::vector<Nearest>, 2> found{std::vector<Nearest>(a.size()), std::vector<Nearest>(b.size())};
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto [x, y, z, nx, ny, nz, along, limb] = a[i];
    Lanes least = Lanes{} + kFar;
    Lanes nearest{};
    for (Block& block : blocks) {
      // From one limb to another, the way leads over the trunk.
      const Lanes way = block.limb == limb ? block.along - along : block.along + along;
      const Lanes cost = square(block.x - x) + square(block.y - y) + square(block.z - z) + square(way) +
                         (square(block.nx - nx) + square(block.ny - ny) + square(block.nz - nz));
      nearest = cost < least ? block.number : nearest;
      least = cost < least ? cost : least;
      block.nearest = cost < block.least ? static_cast<float>(i) : block.nearest;
      block.least = cost < block.least ? cost : block.least;
    }
    found[0][i].cost = kFar;
    for (std::size_t k = 0; k < kLanes; ++k) {
      if (least[k] < found[0][i].cost) found[0][i] = {static_cast<Index>(nearest[k]), least[k]};
    }
  }
  for (std::size_t j = 0; j < b.size(); ++j) {
    const Block& block = blocks[j / kLanes];
    found[1][j] = {static_cast<Index>(block.nearest[j % kLanes]), block.least[j % kLanes]};
  }
  return found;
}

}  // namespace

ElasticFit::Start ElasticFit::Start::reversed(std::size_t other_limbs) const {
  Start back{inverse(placing), std::vector(other_limbs, kNoIndex), pins, covers};
  for (Index l = 0; l < limbs.size(); ++l) {
    if (limbs[l] != kNoIndex) back.limbs[limbs[l]] = l;
  }
  for (NodePair& pin : back.pins) std::swap(pin.source, pin.target);
  return back;
}

ElasticFit::ElasticFit(const Proxy& from, const Proxy& onto, Start start)
    : from_(from), onto_(onto), start_(std::move(start)), turns_(from.patches.size()) {
  const PatchGraph& patches = from.patches;
  start_.limbs.resize(from.limbs.all.size(), kNoIndex);
  SparseBuilder rows(patches.size());
  for (Index p = 0; p < patches.size(); ++p) {
    rest_.push_back(start_.placing(patches.centres[p]));
    for (const Index q : patches.graph.columns_of(p)) rows.add(q, -1);
    rows.add(p, static_cast<double>(patches.graph.columns_of(p).size()));
    rows.end_row();
  }
  const kernels::SparseMatrix laplacian = std::move(rows).finish();
  order_ = elimination_order(laplacian);
  laplacian_ = permuted(laplacian, order_);

  // Limbs start out swung towards their counterparts.
  for (Index l = 0; l < start_.limbs.size(); ++l) {
    if (start_.limbs[l] == kNoIndex) continue;
    const Limb& limb = from.limbs.all[l];
    const Quaternion swing = Quaternion::between(start_.placing.rotation * limb.direction(),
                                                 onto.limbs.all[start_.limbs[l]].direction());
    for (const Index p : limb.patches) turns_[p] = swing;
  }
  Pulls in_place{rest_, patches.areas};
  for (Index p = 0; p < patches.size(); ++p) in_place.sums[p] = patches.areas[p] * rest_[p];
  places_ = rest_;
  move(in_place);
}

ElasticFit::Pulls ElasticFit::find_pulls() {
  const double limb_length = kLimbLength * stiffness_;
  std::vector<Features> own(places_.size());
  for (Index p = 0; p < own.size(); ++p) {
    const Index limb = from_.limbs.limb_of[p];
    own[p] =
        features_of(places_[p], kNormalLength * turns_[p](start_.placing.rotation * from_.patches.normals[p]),
                    limb == kNoIndex ? limb : start_.limbs[limb], limb_length * from_.limbs.along[p]);
  }
  std::vector<Features> others(onto_.patches.size());
  for (Index p = 0; p < others.size(); ++p) {
    const Index limb = onto_.limbs.limb_of[p];
    others[p] = features_of(onto_.patches.centres[p], kNormalLength * onto_.patches.normals[p],
                            std::ranges::count(start_.limbs, limb) > 0 ? limb : kNoIndex,
                            limb_length * onto_.limbs.along[p]);
  }
  const auto [forward, backward] = nearest_both_ways(own, others);

  Pulls pulls{std::vector<Vec3>(own.size()), std::vector<double>(own.size())};
  misfit_ = askew_ = 0;
  // A part that the other proxy lacks finds only poor matches, which draw less and less.
  const double tolerance = std::pow(kNormalLength + stiffness_, 2);
  const auto pull = [&](Index patch, Index other, double cost, const Proxy& asking, Index asker) {
    const double area = asking.patches.areas[asker];
    const double weight = area / (1 + cost / tolerance);
    const Vec3 gap = onto_.patches.centres[other] - places_[patch];
    // Along the surface, a gap of less than a patch only says where the patches' centres happen to be.
    const Vec3& normal = onto_.patches.normals[other];
    const Vec3 along = gap - dot(gap, normal) * normal;
    const double slack = std::min(1.0, kSlack * onto_.patches.spacing / (norm(along) + 1e-12));
    pulls.sums[patch] += weight * (places_[patch] + gap - slack * along);
    pulls.weights[patch] += weight;
    misfit_ += area * cost / (start_.covers ? 2 : 1);
    const Vec3 askew = turns_[patch](start_.placing.rotation * from_.patches.normals[patch]) - normal;
    askew_ += telling_area(asking, asker) * dot(askew, askew);
  };
  for (Index p = 0; p < own.size(); ++p) pull(p, forward[p].patch, forward[p].cost, from_, p);
  for (Index p = 0; start_.covers && p < others.size(); ++p) {
    pull(backward[p].patch, p, backward[p].cost, onto_, p);
  }
  for (const auto& [node, goal] : start_.pins) {
    const Index patch = from_.patches.patch_of[node];
    pulls.sums[patch] += kPinWeight * (places_[patch] + onto_.surface.positions[goal] - place_of(node));
    pulls.weights[patch] += kPinWeight;
  }
  return pulls;
}

void ElasticFit::move(const Pulls& pulls) {
  const PatchGraph& patches = from_.patches;
  // The weights are shares of the area, so this makes the stiffness a length.
  const double softness =
      std::pow(start_.placing.scale * patches.spacing / stiffness_, 2) * static_cast<double>(patches.size());
  kernels::SparseMatrix matrix = laplacian_;
  std::vector<Vec3> values(order_.size());
  for (Index row = 0; row < order_.size(); ++row) {
    const Index p = order_[row];
    const auto columns = matrix.columns_of(row);
    matrix.values[matrix.offsets[row] + (std::ranges::find(columns, row) - columns.begin())] +=
        softness * pulls.weights[p];
    values[row] = softness * pulls.sums[p];
    for (const Index q : patches.graph.columns_of(p)) {
      values[row] += 0.5 * (turns_[p](rest_[p] - rest_[q]) + turns_[q](rest_[p] - rest_[q]));
    }
  }
  solve_in_place(matrix, values);
  for (Index row = 0; row < order_.size(); ++row) places_[order_[row]] = values[row];
}

void ElasticFit::turn() {
  const double bending = kBending * std::pow(start_.placing.scale * from_.patches.spacing, 2);
  std::vector<Mat3> before(turns_.size());
  std::ranges::transform(turns_, before.begin(), &Quaternion::matrix);
  for (Index p = 0; p < turns_.size(); ++p) {
    Mat3 moments{{}, {}, {}};
    for (const Index q : from_.patches.graph.columns_of(p)) {
      moments = moments + outer(places_[q] - places_[p], rest_[q] - rest_[p]) + bending * before[q];
    }
    turns_[p] = turns_[p].towards(moments).towards(moments);
  }
}

void ElasticFit::relax(double stiffness, int steps) {
  const double fall = std::pow(stiffness / stiffness_, 1.0 / steps);
  for (int step = 0; step < steps; ++step) {
    check_interrupt();
    stiffness_ *= fall;
    move(find_pulls());
    turn();
  }
}

std::pair<double, double> ElasticFit::distortion_at(Index patch) const {
  double strain = 0;
  double bending = 0;
  double length = 1e-30;
  for (const Index other : from_.patches.graph.columns_of(patch)) {
    const Vec3 edge = rest_[other] - rest_[patch];
    const Vec3 change = places_[other] - places_[patch] - turns_[patch](edge);
    strain += dot(change, change);
    bending += 4 * (1 - std::pow(turns_[patch].inner(turns_[other]), 2));
    length += dot(edge, edge);
  }
  return {strain / length, bending / length};
}

double ElasticFit::unlikeness() const {
  double strain = 0;
  for (Index p = 0; p < places_.size(); ++p) strain += from_.patches.areas[p] * distortion_at(p).first;
  return misfit_ + 0.1 * strain;
}

double ElasticFit::effort() const {
  // Even a proxy that is fitted to itself takes this much.
  double strain = 1e-5;
  double bending = 1e-5;
  for (Index p = 0; p < places_.size(); ++p) {
    const auto [stretched, bent] = distortion_at(p);
    strain += telling_area(from_, p) * stretched;
    bending += telling_area(from_, p) * bent;
  }
  return std::cbrt(strain * bending * (askew_ + 1e-4));
}

Vec3 ElasticFit::place_of(Index node) const {
  const Vec3 point = start_.placing(from_.surface.positions[node]);
  const double near = start_.placing.scale * from_.patches.spacing;
  Vec3 sum;
  double total = 0;
  const auto add = [&](Index p) {
    const double weight = std::pow(norm(point - rest_[p]) / near + 0.3, -4);
    sum += weight * (places_[p] + turns_[p](point - rest_[p]));
    total += weight;
  };
  add(from_.patches.patch_of[node]);
  std::ranges::for_each(from_.patches.graph.columns_of(from_.patches.patch_of[node]), add);
  return sum / total;
}

Vec3 ElasticFit::normal_of(Index node) const {
  return turns_[from_.patches.patch_of[node]](start_.placing.rotation * from_.normals[node]);
}

}  // namespace pliant::pairing
