#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pliant/contact.hpp"
#include "shared/floats.hpp"

// Contact: what keeps a posed target on its floor and out of itself, and makes it touch where its source
// does. docs/contact.md has the method.
//
// It sees both characters as *points*, which its caller places in each frame: from joints, or from a solved
// surface. Each character is 1 high at rest, with y up and its floor at 0. The target's points lie in
// *parts*, and each part rides on a *hinge*. The result is a rigid *move* for each hinge, which takes what
// rides on it from where it was given to where it should be.

namespace pliant::kernels {

struct ContactTables {
  enum class Freedom : std::uint8_t {
    kShift,
    kTurn,
    /// About one axis, as an elbow does. It is never straightened past straight.
    kBend,
  };
  /// Parents come first. Hinge 0 shifts the whole body, and hinge 1 turns it. Each has a *correction* of
  /// three numbers: a shift, or an axis times twice the tangent of half an angle.
  struct Hinge {
    Index parent = kNoIndex;
    Freedom freedom = Freedom::kTurn;
    /// Its pivot. After that of a bend come the joints above and below it, and the end of its axis at rest.
    Index point = 0;
    /// What a step costs along or about each of the scene's axes, beside the weights below.
    fast::Float3 stiffness{};
    /// The longest that its correction gets.
    float reach = 0;
  };
  /// Hinge h has the unknowns from 3h on. Any two that one condition ties together lie on one way up the tree
  /// of `above`. So an unknown's row of the matrix needs only an entry for each depth up to its own, and
  /// factoring fills in nothing (Featherstone 2005).
  struct Unknown {
    Index above = kNoIndex;
    Index depth = 0;
    Index first_entry = 0;
  };

  /// Ranges of one character's points.
  struct Shape {
    /// A centre, and the ends of three half-axes that span the part. Like coordinates in the two characters'
    /// boxes are corresponding places.
    Index box = 0;
    /// The centres of balls that fill it.
    std::array<Index, 2> balls{};
    /// Of these, one is its lowest point however it is turned.
    std::array<Index, 2> probes{};
  };
  struct Part {
    Index hinge = 0;
    Shape target{};
    /// Its ranges are empty if it has no counterpart.
    Shape source{};
    /// Its *core* reaches this share of one of the box's half-axes each way.
    Index core_axis = 0;
    float core = 0;
    /// It is drawn to the floor in full while the source's is lower than the first, and not above the second.
    std::array<float, 2> holds{};
    /// Which sole it has, if it must not slide.
    Index sole = kNoIndex;
    /// If it is of a tail, the way that points at rest, in the axes of the first part's box. Else 0.
    fast::Float3 trails{};
  };
  /// Two parts that must not cross.
  struct Pair {
    Index limb = 0;
    Index other = 0;
    /// The last hinge that both ride on. Those of the limb below it give way.
    Index common = 0;
    bool do_both_yield = false;
    /// Whether they touch where the source's do.
    bool may_touch = false;
    /// How deep they may overlap, and how much more than that counts.
    float give = 0;
    float weight = 1;
  };

  /// The first points of both characters are so many round each sole, in like places.
  static constexpr Index kSolePoints = 8;

  std::vector<Hinge> hinges;
  std::vector<Unknown> unknowns;
  std::vector<Part> parts;
  std::vector<Pair> pairs;
  /// One for each point.
  std::vector<float> source_radii;
  std::vector<float> target_radii;
  Index soles = 0;
  /// The target's travel over the source's.
  float travel = 1;
  /// Without cues, each frame finds its own footholds.
  bool has_cues = false;
  /// For each point of a sole, how far the target's is from the source's at rest, along x and z.
  std::vector<std::array<float, 2>> apart;

  [[nodiscard]] bool empty() const { return hinges.empty(); }
  [[nodiscard]] std::size_t cue_size() const { return 1 + 2 * std::size_t{soles}; }
};

/// What a batch's frames know from their clips. Frames with no order in time have none of it.
struct ContactCues {
  struct Neighbour {
    Index frame = 0;
    float weight = 0;
  };

  /// For each frame, the level of the source's floor, and how far each sole has to shift along x and z.
  std::span<const float> values;
  /// A frame's corrections are smoothed by the neighbours from its start up to the next frame's.
  std::span<const Index> starts;
  std::span<const Neighbour> neighbours;
};

/// How contact reads a source's and a solved target's vertices, and moves the target's.
struct SurfaceContact {
  /// A point is the sum of its terms. The first has whatever weight makes that 1 in all.
  struct Term {
    Index vertex = 0;
    float weight = 0;
  };
  struct Points {
    /// From the mesh's coordinates to contact's.
    Affine placing;
    std::vector<Index> starts{0};
    std::vector<Term> terms;
  };
  /// A vertex takes this share of its hinge's move, and the rest from that hinge's parent.
  struct Rider {
    Index hinge = 1;
    float share = 1;
  };

  ContactTables tables;
  Points source;
  Points target;
  std::vector<Rider> riders;
};

}  // namespace pliant::kernels
