// Decides, for each vertex of a face, what it takes from the bones, from its place on the source and from the
// solve.

#include "character/face/settling.hpp"

#include <algorithm>

#include "character/face/lids.hpp"
#include "character/face/smoothing.hpp"
#include "core/parallel.hpp"
#include "core/point_index.hpp"
#include "core/ramp.hpp"
#include "core/similarity.hpp"

namespace pliant::character {
namespace {

using rigidity::Model;

/// Skin beyond the source's border follows it less and less over this distance, and so does the inside of the
/// mouth over the second.
constexpr double kFade = 0.75;
constexpr double kFadeInMouth = 0.5;
/// What is painted rigid is solved for, and the skin within this distance of it less and less.
constexpr double kSolvedReach = 0.5;
/// Mouths whose widths are within this ratio move equally far.
constexpr double kLikeMouths = 1.25;
/// The weight in the solve of what is to give way, beside the driven skin's 1.
constexpr double kYielding = 0.005;
/// Lids go their own way, so the motion that arrives is measured only beyond about theirs, over the whole
/// face.
constexpr double kLidMotion = 0.04;
/// What kernels/shared/settle.hpp spends on each vertex.
constexpr double kSettlingOperations = 200;

double gain_for(double ratio) {
  return std::clamp(ratio / std::clamp(ratio, 1 / kLikeMouths, kLikeMouths), 0.7, 1.6);
}

/// Evenly spread, and in mirrored pairs where the source has them.
std::vector<Index> spread_over(const Head& head, const std::vector<Index>& nodes) {
  const std::span<const Vec3> points = head.surface.positions;
  std::vector<double> distances(nodes.size(), Bounds::kFar);
  std::vector<Index> chosen;
  for (std::size_t next = 0; chosen.size() < FaceTables::kSamples;) {
    chosen.push_back(nodes[next]);
    const Vec3& last = points[nodes[next]];
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      distances[i] = std::min(distances[i], norm(points[nodes[i]] - last));
    }
    const auto twin = std::ranges::min_element(
        nodes, {}, [&](Index node) { return norm(points[node] - Vec3{-last.x, last.y, last.z}); });
    const bool wants_twin = chosen.size() % 2 == 1 && head.asymmetry < anatomy::kSymmetricHead;
    next = wants_twin ? twin - nodes.begin() : std::ranges::max_element(distances) - distances.begin();
  }
  return chosen;
}

/// The source's nodes that show how each bone moves.
std::array<std::vector<Index>, FaceTables::kBones> nodes_of_bones(const FacePair& pair) {
  constexpr std::size_t kFewest = 6;
  const Head& head = pair.source();
  const auto where = [&](Role role, const auto& test, const std::vector<Index>& otherwise) {
    std::vector<Index> found;
    for (Index node = 0; node < head.surface.positions.size(); ++node) {
      if (head.role_of(node) == role && test(head.surface.positions[node])) found.push_back(node);
    }
    return found.size() < kFewest ? otherwise : found;
  };
  std::array<std::vector<Index>, FaceTables::kBones> bones;
  auto& [base, skull, jaw, left, right] = bones;
  skull = jaw = nodes_of(head.surface, head.triangles_in({Role::kSkin}));
  if (const std::optional<Rim>& mouth = head.rims[Head::kMouth]) {
    const Vec3 lips = mouth->centre();
    skull = where(
        Role::kSkin,
        [&](const Vec3& p) {
          return p.y > 0.5 * lips.y && norm(p) < 2 && std::hypot(std::abs(p.x) - 0.5, p.y) > 0.35;
        },
        skull);
    // The chin, below the lip and ahead of the throat.
    jaw = where(
        Role::kSkin,
        [&](const Vec3& p) {
          return p.y < lips.y - 0.3 - 0.5 * std::abs(p.x) && norm(p - lips) < 1.1 && p.z > lips.z - 0.7;
        },
        skull);
  }
  const PointIndex neck(pair.neck);
  base = pair.neck.empty()
             ? skull
             : where(
                   Role::kSkin, [&](const Vec3& p) { return norm(pair.neck[neck.nearest(p)] - p) < 0.6; },
                   skull);
  left = where(Role::kEye, [](const Vec3& p) { return p.x > 0; }, skull);
  right = where(Role::kEye, [](const Vec3& p) { return p.x < 0; }, skull);
  return bones;
}

class Settler {
 public:
  Settler(const FacePair& pair, const FaceRig& rig, const Model& model)
      : pair_(pair),
        head_(pair.target()),
        rig_(rig),
        model_(model),
        nodes_(head_.surface.positions.size()),
        terms_(nodes_.size()),
        normals_(nodes_.size()),
        unit_(1 / head_.placing.scale) {
    for (Index t = 0; t < head_.surface.triangles.size(); ++t) {
      for (const Index node : head_.surface.triangles[t]) {
        normals_[node] += head_.surface.corners(t).area_vector();
      }
    }
    const Similarity back = inverse(head_.placing);
    const Vec3 lips = head_.rims[Head::kMouth] ? head_.rims[Head::kMouth]->centre() : Vec3{};
    tables_.head = {pair.alignment,   head_.placing.rotation,
                    back(lips),       back(lips - Vec3{0, 0, 0.6}),
                    pair.source_size, model.piece_held[head_.skin] != 0};
    if (const auto& [own, theirs] = std::tie(head_.rims[Head::kMouth], pair.source().rims[Head::kMouth]);
        own && theirs) {
      mouth_gain_ = gain_for(own->width() * unit_ / (theirs->width() * their_unit()));
      jaw_gain_ = std::clamp(gain_for(std::pow(own->centre().y / theirs->centre().y, 2)), 0.8, 1.0);
    }
  }

  FaceTables compile(const RigidityOptions& options) && {
    for (const std::vector<Index>& bone : nodes_of_bones(pair_)) {
      const Surface& theirs = pair_.source().surface;
      for (const Index node : spread_over(pair_.source(), bone)) {
        tables_.samples.push_back(
            {theirs.vertex_of[node], head_.surface.vertex_of[pair_.counterpart_of(theirs.positions[node])]});
      }
    }
    share_each(nodes_.size(), [&](Index node) { settle(node); });
    tables_.eyes.resize(2);
    // The first sets only the nodes' `skin`, and the second their other members.
    side_by_side(
        [&] {
          if (pair_.is_mask() && head_.rims[Head::kMouth] && !model_.same_vertices) {
            smooth_mouth(head_, mouth_gain_, terms_, nodes_);
          }
          follow_likes();
          keep_off_teeth();
          give_to_solve(options);
        },
        [&] {
          for (const std::size_t eye : {0U, 1U}) add_eye(eye);
        });
    for (const std::size_t eye : {0U, 1U}) {
      if (tables_.eyes[eye].has_lids) add_stations(eye);
    }
    finish_lids(options);
    for (Index node = 0; node < nodes_.size(); ++node) {
      nodes_[node].skin.place = place_of(terms_[node]);
      nodes_[node].skin.jaw *= static_cast<float>(jaw_gain_);
    }
    for (const Index node : rig_.nodes()) tables_.vertices.push_back(nodes_[node]);
    // Vertices that coincide at rest each have their own on the source.
    for (Index v = 0; model_.same_vertices && v < tables_.vertices.size(); ++v) {
      FaceTables::Skin& skin = tables_.vertices[v].skin;
      if (skin.otherwise != 0) skin.place = place_of({{v, 1, skin.jaw}});
    }
    return std::move(tables_);
  }

 private:
  /// The source's distance between the eyes, in the target's units.
  [[nodiscard]] double their_unit() const { return pair_.alignment.scale / pair_.source().placing.scale; }

  FaceTables::Place place_of(const Terms& terms) {
    const auto first = static_cast<Index>(tables_.terms.size());
    tables_.terms.insert(tables_.terms.end(), terms.begin(), terms.end());
    return {first, static_cast<Index>(tables_.terms.size())};
  }

  /// Without its place, whose terms go into `terms`.
  FaceTables::Skin skin_at(const Vec3& p, double side, const Vec3& normal, Terms& terms) const {
    // Far more than any head's skin is from its face.
    constexpr double kBody = 5;
    const double on_skull = head_.has_eyes() ? ramp(p.y, -2.6, -1.8) : 0;
    if (norm(p) > kBody && !model_.same_vertices) return {.skull = static_cast<float>(on_skull)};
    auto [twin, distance] = model_.same_vertices ? FacePair::Twin{} : pair_.twin_of(p, side, normal);
    const double inside = in_mouth(head_, p);
    const double near = 1 - ramp(distance, 0.05, kFade);
    const double follow = std::lerp(near, 1 - ramp(distance, 0.1, kFadeInMouth), inside);
    const std::optional<Rim>& lips = head_.rims[Head::kMouth];
    const double far = lips ? ramp(norm(p - lips->middle_at(p.x)), 0.1, 0.8) : 1;
    // A whole head shows where its jaw ends, which a mask does not.
    double jaw = std::max(near, inside) * jaw_share(head_, p, side);
    const double guessed = jaw;
    for (FaceTables::Term& term : twin) {
      term.weight *= static_cast<float>(follow);
      if (!pair_.is_mask()) jaw += term.weight * (term.jaw - guessed);
    }
    if (follow > 0) terms = std::move(twin);
    return {{},
            static_cast<float>(std::lerp(mouth_gain_, 1.0, far)),
            static_cast<float>(std::lerp(jaw_gain_, 1.0, far)),
            static_cast<float>(std::max({near, inside, on_skull})),
            static_cast<float>(jaw)};
  }

  /// A lash goes with its lid's edge, and not with the brow that it points to.
  [[nodiscard]] Vec3 root_of(const Vec3& p) const {
    const std::optional<Rim>& rim = head_.rims[p.x > 0 ? 0 : 1];
    if (!rim) return p;
    return Rim::on(p.y > rim->middle_at(p.x).y ? rim->upper : rim->lower, rim->station_at(p.x));
  }

  void settle(Index node) {
    const Vec3& p = head_.surface.positions[node];
    FaceTables::Vertex& vertex = nodes_[node];
    const Role role = head_.role_of(node);
    const bool is_hard = role == Role::kEye || role == Role::kUpperTeeth || role == Role::kLowerTeeth;
    if (role == Role::kSkin || role == Role::kTrim || role == Role::kLash ||
        (model_.same_vertices && !is_hard)) {
      vertex.skin = skin_at(role == Role::kLash ? root_of(p) : p, pair_.sides[node],
                            role == Role::kSkin ? normals_[node] : Vec3{}, terms_[node]);
      // A beard goes with the chin, however far it hangs below the source.
      if (role == Role::kTrim && rig_.is_on_head(head_.surface.piece_of[node])) {
        vertex.skin.jaw = static_cast<float>((1 - pair_.sides[node]) / 2 * (1 - ramp(-p.z, 0.5, 1.5)));
      }
      return;
    }
    const bool is_low = role == Role::kLowerTeeth || role == Role::kTongue;
    vertex.skin.jaw = is_low ? 1 : role == Role::kLining ? static_cast<float>(1 - pair_.sides[node]) / 2 : 0;
    vertex.skin.skull = role != Role::kWorn || rig_.is_on_head(head_.surface.piece_of[node]) ? 1 : 0;
  }

  /// A tongue that the map pairs with the source's goes as that does.
  void follow_likes() {
    const Head& theirs = pair_.source();
    for (const Index t :
         model_.same_vertices ? std::vector<Index>() : head_.triangles_in({Role::kTongue, Role::kLining})) {
      const Index twin = model_.matched[t] != 0 ? theirs.surface.node_of[model_.source_vertex(t)] : kNoIndex;
      if (twin == kNoIndex || theirs.role_of(twin) == Role::kSkin) continue;
      for (const Index node : head_.surface.triangles[t]) {
        FaceTables::Skin& skin = nodes_[node].skin;
        terms_[node].clear();
        for (const Index v : model_.matches_of(t)[0].vertices) {
          terms_[node].push_back({v, 1.0F / 3, skin.jaw});
        }
        skin.sideways = skin.otherwise = 1;
      }
    }
  }

  void keep_off_teeth() {
    constexpr double kReach = 0.35;
    const std::vector<Index> teeth = head_.triangles_in({Role::kUpperTeeth, Role::kLowerTeeth});
    if (teeth.empty() || model_.same_vertices) return;
    const TriangleIndex index(head_.surface.positions, triangles_of(head_.surface, teeth));
    const Vec3 arch = head_.placing(tables_.head.arch);
    share_each(nodes_.size(), [&](Index node) {
      const Vec3& p = head_.surface.positions[node];
      const TriangleIndex::Hit hit =
          head_.role_of(node) == Role::kSkin ? index.nearest(p, kReach) : TriangleIndex::Hit();
      if (hit && p.z > arch.z) nodes_[node].skin.room = static_cast<float>(0.7 * hit.distance * unit_);
    });
  }

  /// Whatever the user has painted on the skin takes the paper's solve. A loose piece that is painted out is
  /// worn.
  void give_to_solve(const RigidityOptions& options) {
    const auto value_of = [](const Weights& weights, Index v, double otherwise) {
      const std::span<const double> values = weights.values();
      return values.empty() ? otherwise : values[values.size() == 1 ? 0 : v];
    };
    std::vector<Vec3> painted;
    for (Index node = 0; node < nodes_.size(); ++node) {
      const Index v = head_.surface.vertex_of[node];
      const double animation = value_of(options.animation_weight, v, 1);
      if (head_.role_of(node) != Role::kSkin) {
        if (animation > 0) continue;
        nodes_[node].skin = {.skull = nodes_[node].skin.skull};
        terms_[node].clear();
      } else if (value_of(options.rigidity, v, 0) > 0 || animation < 1) {
        painted.push_back(head_.surface.positions[node]);
      }
    }
    const PointIndex index(painted);
    for (Index node = 0; node < nodes_.size() && !painted.empty(); ++node) {
      FaceTables::Skin& skin = nodes_[node].skin;
      const Vec3& p = head_.surface.positions[node];
      const double near = 1 - ramp(norm(painted[index.nearest(p)] - p), 0, kSolvedReach);
      double follow = model_.same_vertices ? skin.otherwise : 0;
      for (const FaceTables::Term& term : terms_[node]) follow += term.weight;
      skin.solved = static_cast<float>(near * std::min(2 * follow, 1.0));
    }
  }

  void add_eye(std::size_t e) {
    FaceTables::Eye& eye = tables_.eyes[e];
    if (const std::optional<FaceRig::Eyeball>& ball = rig_.eyeball(e)) {
      eye.centre = ball->centre;
      for (const Index v : ball->vertices) {
        nodes_[rig_.nodes()[v]].eye = static_cast<std::uint8_t>(e);
        nodes_[rig_.nodes()[v]].is_eyeball = true;
      }
    }
    // Lids like the source's need no help, unless they have an eyeball to cover.
    eye.has_lids = pair_.has_lids(e) && (pair_.unlikeness(e) > 0 || rig_.eyeball(e));
    if (eye.has_lids) hang_lids(pair_, e, nodes_);
  }

  void add_stations(std::size_t e) {
    FaceTables::Eye& eye = tables_.eyes[e];
    eye.evenness = std::lerp(0.2, 3.0, pair_.unlikeness(e));
    eye.overlap = std::lerp(0.01, 0.06, pair_.unlikeness(e));
    const Rim& own = head_.rims[e].value();
    const Rim& theirs = pair_.source().rims[e].value();
    for (std::size_t k = 0; k < Rim::kStations; ++k) {
      FaceTables::Station& station = eye.stations[k];
      for (const int lid : {0, 1}) {
        const Vec3& edge = (lid == 0 ? own.upper : own.lower)[k];
        const Index node = head_.node_near(edge);
        station.theirs[lid] = place_of(pair_.terms_at((lid == 0 ? theirs.upper : theirs.lower)[k]));
        station.vertices[lid] = head_.surface.vertex_of[node];
        Terms terms;
        station.own[lid] = skin_at(edge, 1, {}, terms);
        station.own[lid].solved = nodes_[node].skin.solved;
        station.own[lid].place = model_.same_vertices ? station.theirs[lid] : place_of(terms);
      }
      station.their_gap = static_cast<float>((theirs.upper[k].y - theirs.lower[k].y) * their_unit());
      station.gap = static_cast<float>((own.upper[k].y - own.lower[k].y) * unit_);
      station.slope = static_cast<float>(slope_of(own, k));
    }
  }

  /// Quads are cut the same way on both sides of a face, so twins do not need quite the same lifts.
  void finish_lids(const RigidityOptions& options) {
    const std::span<const Vec3> points = head_.surface.positions;
    const PointIndex index({points.begin(), points.end()});
    const std::vector<FaceTables::Vertex> alone = nodes_;
    for (Index node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].eye == FaceTables::kNoEye) continue;
      const Vec3& p = points[node];
      const Index twin = head_.asymmetry < anatomy::kSymmetricHead ? index.nearest({-p.x, p.y, p.z}) : node;
      std::ranges::transform(alone[node].lifts, alone[twin].lifts, nodes_[node].lifts.begin(),
                             [&](float a, float b) { return static_cast<float>(unit_ * std::max(a, b)); });
    }
    for (const Index v : options.handles) nodes_[rig_.nodes()[v]].lids = {};
  }

  const FacePair& pair_;
  const Head& head_;
  const FaceRig& rig_;
  const Model& model_;
  std::vector<FaceTables::Vertex> nodes_;
  std::vector<Terms> terms_;
  std::vector<Vec3> normals_;
  /// The distance between the target's eyes.
  double unit_;
  /// How much further than the source's its lips go sideways; and its jaw, with the lips that may close over
  /// it.
  double mouth_gain_ = 1;
  double jaw_gain_ = 1;
  FaceTables tables_;
};

/// Undriven skin is rigid by default, and a socket or the inside of a mouth would then hold its rim. Under
/// handles the rest stays rigid, and that fades into the driven skin, which would otherwise crease there.
void let_give_way(const FacePair& pair, const RigidityOptions& options, bool is_held, Model& model) {
  constexpr double kFeather = 0.3;
  const Head& head = pair.target();
  std::vector<Index> rigid;
  for (Index t = 0; t < model.matched.size(); ++t) {
    if (!head.is_skin(t) || model.matched[t] != 0) continue;
    const Vec3 p = head.surface.corners(t).centre();
    const bool is_within =
        in_mouth(head, p) == 1 || (head.has_eyes() && std::hypot(std::abs(p.x) - 0.5, p.y, 0.5 * p.z) < 0.35);
    if (is_held && !is_within) {
      rigid.push_back(t);
    } else if (options.rigidity.values().size() < 2 || model.rigidity[t] <= rigidity::kLeastWeight) {
      model.animation[t] = kYielding;
      model.rigidity[t] = 0;
    }
  }
  if (rigid.empty() || !options.rigidity.is_default()) return;
  const TriangleIndex index(head.surface.positions, triangles_of(head.surface, rigid));
  for (const Index t : head.triangles_in({Role::kSkin})) {
    const double distance = index.nearest(head.surface.corners(t).centre(), kFeather).distance;
    if (model.matched[t] != 0) {
      model.rigidity[t] = std::max(model.rigidity[t], 1 - ramp(distance, 0, kFeather));
    }
  }
}

}  // namespace

rigidity::Stage settling_stage(const FacePair& pair, const FaceRig& rig, const RigidityOptions& options,
                               Model& model) {
  FaceTables face = Settler(pair, rig, model).compile(options);
  const bool is_held = face.head.is_held;
  let_give_way(pair, options, is_held, model);
  return {.name = "the settling of a face",
          .install = [face = std::move(face)](kernels::TargetTables& tables) { tables.face = face; },
          .operations = kSettlingOperations,
          .places_loose_pieces = !is_held,
          .slight_motion = pair.target().has_eyes()
                               ? kLidMotion / pair.source().placing.scale / model.source.diagonal
                               : 0};
}

}  // namespace pliant::character
