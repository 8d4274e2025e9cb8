// Picks the search that suits two meshes, and says how far its answer can be trusted.

#include "pairing/search/find_markers.hpp"

#include <algorithm>
#include <memory>
#include <tuple>

#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "mesh/name.hpp"
#include "mesh/triangulate.hpp"
#include "pairing/alignment.hpp"
#include "pairing/map.hpp"
#include "pairing/search/landmarks.hpp"
#include "pairing/search/search.hpp"

namespace pliant::pairing {
namespace {

/// Three markers fix an alignment. From these numbers on, a face or a body is taken to have all that it
/// needs.
constexpr std::size_t kLeastMarkers = 3;
constexpr std::size_t kEnoughForFace = 8;
constexpr std::size_t kEnoughForBody = 12;
/// A found marker keeps this far from a given one: in a face's radii, or in a body's patches.
constexpr double kRoomOnFace = 0.2;
constexpr double kRoomOnBody = 2;

class Search {
 public:
  Search(const Mesh& source, const Mesh& target, std::span<const Marker> given, bool may_mirror)
      : source_(source),
        target_(target),
        source_name_(name_of(source, "source")),
        target_name_(name_of(target, "target")),
        given_(given) {
    for (std::size_t m = 0; m < given.size(); ++m) {
      check_marker(fmt::format("marker {}", m), given[m], source, target);
    }
    side_by_side(
        [&] {
          subjects_[0] = std::make_unique<Subject>(source, "source");
          subjects_[0]->look(anatomy::Look::kClose);
          face_ = FaceTemplate::find(*subjects_[0]);
        },
        [&] { subjects_[1] = std::make_unique<Subject>(target, "target"); });
    // A face is found by its features, which need no close look.
    subjects_[1]->look(face_ && face_->head ? anatomy::Look::kRough : anatomy::Look::kClose);
    for (const Marker& marker : given) {
      pins_.push_back(nodes_at(marker));
    }
    by_winding_ =
        may_mirror && given.size() < kLeastMarkers && subjects_[0]->inside_out != subjects_[1]->inside_out;
    mirrored_ =
        given.size() < kLeastMarkers ? by_winding_ : may_mirror && is_reflection(source, target, given);
  }

  /// Whether the given markers leave out a face's features, or a limb of each mesh.
  [[nodiscard]] bool is_needed() const {
    if (face_) return given_.size() < kEnoughForFace && face_->has_openings;
    return has_bare_limb(subjects_[0]->proxy(), &NodePair::source) &&
           has_bare_limb(subjects_[1]->proxy(), &NodePair::target);
  }

  /// Has no markers if it is hopeless.
  [[nodiscard]] FoundMarkers run() const {
    const Subject& source = *subjects_[0];
    const Subject& target = *subjects_[1];
    const std::optional<Kin> kin =
        given_.empty() && !face_ && !mirrored_ ? Kin::find(source_, target_) : std::nullopt;
    if (kin && kin->are_people() && kin->show_fronts()) return kin->found();
    Finding finding = face_ ? search_faces(source, *face_, target, pins_, mirrored_) : Finding();
    if (finding.likeness <= 0 && !(face_ && face_->is_mask && face_->has_openings)) {
      share_out(2, [&](std::size_t side) { std::ignore = subjects_[side]->proxy(); });
      finding = search_bodies(source.proxy(), target.proxy(), pins_, mirrored_);
    }
    if (kin) confirm(*kin, finding);
    if (finding.likeness <= 0 || finding.pairs.size() < 2 * kLeastMarkers) return {};
    // A place that has none of a face's features, and is not much like it either, is no face.
    if (given_.empty() && finding.missed_openings == anatomy::kFaceOpenings &&
        finding.likeness < kDoubtful / 2) {
      return {};
    }

    FoundMarkers found{{given_.begin(), given_.end()},
                       std::clamp(std::min(finding.likeness, finding.lead), 0.0, 1.0),
                       doubts_about(finding)};
    for (const auto& [from, to] : finding.pairs) {
      const auto crowds = [&, from = from](const NodePair& pin) {
        const double room = face_
                                ? kRoomOnFace / face_->proxy.placing.scale
                                : kRoomOnBody * source.proxy().patches.spacing / source.proxy().placing.scale;
        return norm(source.surface.positions[pin.source] - source.surface.positions[from]) < room;
      };
      if (std::ranges::none_of(pins_, crowds)) {
        found.markers.push_back({source.surface.vertex_of[from], target.surface.vertex_of[to]});
      }
    }
    found.found = found.markers.size() - given_.size();
    return found;
  }

  [[nodiscard]] FoundMarkers run_or_refuse() const {
    FoundMarkers found = run();
    if (!found.markers.empty()) return found;
    fail("{} and {} are too unlike to find markers between them; give a few with --markers, {}", source_name_,
         target_name_,
         face_ ? "such as the corners of the eyes and mouth"
               : "such as the front of the head and the tip of each limb");
  }

 private:
  /// Anatomy settles which way round two creatures are, where their surfaces leave a doubt.
  void confirm(const Kin& kin, Finding& finding) const {
    if (finding.lead >= 1 || !kin.show_fronts()) return;
    std::vector<NodePair> feet;
    for (const Marker& marker : kin.markers()) feet.push_back(nodes_at(marker));
    Finding guided = search_bodies(subjects_[0]->proxy(), subjects_[1]->proxy(), feet, false);
    if (guided.likeness > 0 && guided.lead > finding.lead) finding = std::move(guided);
  }

  [[nodiscard]] NodePair nodes_at(const Marker& marker) const {
    const auto node_at = [](const Subject& subject, Index vertex) {
      const Index node = subject.surface.node_of[vertex];
      return node != kNoIndex ? node : nearest_nodes(subject.surface, subject.mesh.positions)[vertex];
    };
    return {node_at(*subjects_[0], marker.source), node_at(*subjects_[1], marker.target)};
  }

  /// A shape with just two ends, such as a tube, has no limbs to speak of.
  [[nodiscard]] bool has_bare_limb(const Proxy& proxy, Index NodePair::* side) const {
    std::vector<char> marked(proxy.limbs.all.size());
    for (const NodePair& pin : pins_) {
      const Index limb = proxy.limbs.limb_of[proxy.patches.patch_of[pin.*side]];
      if (limb != kNoIndex) marked[limb] = 1;
    }
    return marked.size() > 2 && std::ranges::count(marked, 0) > 0;
  }

  [[nodiscard]] Notes doubts_about(const Finding& finding) const {
    constexpr std::string_view kRemedy =
        "look at the result, and guide it with a few --markers if it is wrong";
    Notes notes;
    if (finding.lead < kDoubtful) {
      notes.emplace_back(
          fmt::format("{}: the markers that were found are doubtful, since {} fits it nearly as well "
                      "another way round, so front and back or left and right may be swapped; {}",
                      target_name_, source_name_, kRemedy));
    } else if (finding.likeness < kDoubtful) {
      notes.emplace_back(fmt::format(
          "{}: the markers that were found are doubtful, since its shape is far from that of {}; {}",
          target_name_, source_name_, kRemedy));
    }
    if (finding.missed_openings > 0) {
      notes.emplace_back(
          fmt::format("{}: it has no opening where {} of the source's eyes and mouth lie, so its skin "
                      "there stretches and does not part",
                      target_name_, finding.missed_openings));
    }
    if (by_winding_) {
      notes.emplace_back(
          fmt::format("{}: its faces are wound inwards, as after a reflection, so its left is taken for "
                      "its right; if it is only inside out, turn its faces over or give three --markers",
                      subjects_[0]->inside_out ? source_name_ : target_name_));
    }
    return notes;
  }

  const Mesh& source_;
  const Mesh& target_;
  std::string source_name_;
  std::string target_name_;
  std::span<const Marker> given_;
  std::array<std::unique_ptr<Subject>, 2> subjects_;
  std::optional<FaceTemplate> face_;
  std::vector<NodePair> pins_;
  bool by_winding_ = false;
  bool mirrored_ = false;
};

}  // namespace

Subject::Subject(const Mesh& its_mesh, std::string_view role) : mesh(its_mesh) {
  validate(mesh);
  surface = make_surface(name_of(mesh, role), mesh.positions, triangulate(mesh), Weld::kAuto);
  const std::vector<Triangle> given = surface.triangles;
  orient_outward(surface);
  const Region turned = region_where(surface, [&](Index t) { return surface.triangles[t] != given[t]; });
  const Region kept = region_where(surface, [&](Index t) { return turned[t] == 0; });
  inside_out = area_of(surface, members_of(turned)) > 4 * area_of(surface, members_of(kept));
}

void Subject::look(anatomy::Look how) {
  exposure = anatomy::measure_exposure(surface, surface.bounds, true, how);
}

const Proxy& Subject::proxy() const {
  if (proxy_) return *proxy_;
  std::vector<double> visible = exposure.all;
  for (double& value : visible) value = std::min(value / kHidden, 1.0);
  return proxy_.emplace(surface, visible, anatomy::kBodyPatches);
}

FoundMarkers complete_markers(const Mesh& source, const Mesh& target, std::span<const Marker> given,
                              MarkerSearch search, bool may_mirror) {
  FoundMarkers as_given{{given.begin(), given.end()}};
  if (search == MarkerSearch::kOff || (search == MarkerSearch::kAuto && given.size() >= kEnoughForBody)) {
    return as_given;
  }
  const Search guided(source, target, given, may_mirror);
  if (search == MarkerSearch::kOn || given.size() < kLeastMarkers) return guided.run_or_refuse();
  FoundMarkers found = guided.is_needed() ? guided.run() : FoundMarkers();
  if (found.markers.empty() || found.confidence < kDoubtful) return as_given;
  found.notes.push_back(
      remark(fmt::format("{}: the {} leave parts of it out, so {} more were found", name_of(target, "target"),
                         counted(given.size(), "marker"), found.found)));
  return found;
}

}  // namespace pliant::pairing

pliant::FoundMarkers pliant::find_markers(const Mesh& source, const Mesh& target,
                                          std::span<const Marker> given) {
  return pairing::Search(source, target, given, true).run_or_refuse();
}
