#pragma once

#include <cstddef>

#include "contact_method.hpp"
#include "contact_tables.hpp"

// What the fast backends keep while they solve for contact. Each number has a row, with an entry for each
// frame. *Kept* rows last through all the rounds, and *scratch* rows through one.

namespace pliant::kernels::fast {

/// The tables, wherever they are, and the first row of each thing.
struct ContactView {
  const ContactTables::Hinge* hinges;
  const ContactTables::Unknown* unknowns;
  const ContactTables::Part* parts;
  const ContactTables::Pair* pairs;
  const float* source_radii;
  const float* target_radii;
  const std::array<float, 2>* apart;
  Index hinge_count;
  Index part_count;
  Index pair_count;
  Index source_points;
  Index target_points;
  Index entry_count;
  Index cue_size;
  float travel;
  bool has_cues;

  /// A move is a rotation, its pivot as it was given, and where that goes.
  static constexpr Index kMoveRows = 10;
  static constexpr Index kFrom = 4;
  static constexpr Index kTo = 7;
  /// A part's aim is how much it is held, its height and its shift; and how far its balls reach.
  static constexpr Index kHeight = 1;
  static constexpr Index kShift = 2;
  static constexpr Index kBound = 5;
  /// A pair's is how much it touches, its widest gap, the source's side, the two places in their boxes, and
  /// the way between those.
  static constexpr Index kWidest = 1;
  static constexpr Index kSide = 2;
  static constexpr Index kOnLimb = 5;
  static constexpr Index kOnOther = 8;
  static constexpr Index kBetween = 11;

  // The target's points are kept, and the source's are scratch.
  [[nodiscard]] static constexpr Index point(Index p) { return 3 * p; }

  // Kept.
  [[nodiscard]] constexpr Index move(Index hinge) const { return point(target_points) + kMoveRows * hinge; }
  /// The three numbers of `Unresolved`.
  [[nodiscard]] constexpr Index unresolved() const { return move(hinge_count); }
  /// Smoothing goes from one of two copies to the other.
  [[nodiscard]] constexpr Index correction(Index copy, Index hinge) const {
    return unresolved() + 3 + 3 * (copy * hinge_count + hinge);
  }
  /// A bend's axis, and its least and greatest correction.
  [[nodiscard]] constexpr Index bend(Index hinge) const { return correction(2, 0) + 5 * hinge; }
  [[nodiscard]] constexpr Index part_aim(Index part) const { return bend(hinge_count) + 6 * part; }
  [[nodiscard]] constexpr Index pair_aim(Index pair) const { return part_aim(part_count) + 14 * pair; }
  [[nodiscard]] constexpr Index floor() const { return pair_aim(pair_count); }
  [[nodiscard]] constexpr Index kept_rows() const { return floor() + 1; }

  // Scratch, before the first round.
  [[nodiscard]] constexpr Index cues() const { return point(source_points); }
  /// The height of a part of the source, and how far its balls reach.
  [[nodiscard]] constexpr Index source_part(Index part) const { return cues() + cue_size + 2 * part; }

  // Scratch, in a round.
  /// A part's clearance and lowest point; after those, a pair's gap, its place and its normal.
  [[nodiscard]] static constexpr Index found(Index item) { return 7 * item; }
  [[nodiscard]] constexpr Index slope(Index depth) const { return found(part_count + pair_count) + depth; }
  [[nodiscard]] constexpr Index step(Index unknown) const { return slope(3 * hinge_count) + unknown; }
  [[nodiscard]] constexpr Index entry(Index e) const { return step(3 * hinge_count) + e; }
  [[nodiscard]] constexpr Index scratch_rows() const {
    return source_part(part_count) > entry(entry_count) ? source_part(part_count) : entry(entry_count);
  }
};

inline ContactView view_of(const ContactTables& tables) {
  const auto count = [](const auto& table) { return static_cast<Index>(table.size()); };
  return {tables.hinges.data(),
          tables.unknowns.data(),
          tables.parts.data(),
          tables.pairs.data(),
          tables.source_radii.data(),
          tables.target_radii.data(),
          tables.apart.data(),
          count(tables.hinges),
          count(tables.parts),
          count(tables.pairs),
          count(tables.source_radii),
          count(tables.target_radii),
          tables.empty() ? 0 : tables.unknowns.back().first_entry + tables.unknowns.back().depth + 1,
          static_cast<Index>(tables.cue_size()),
          tables.travel,
          tables.has_cues};
}

/// What differs from one round to the next.
struct Round {
  constexpr Round(int number, bool is_smoothed)
      : copy(is_smoothed ? (number < contact::kSmoothedRounds ? number : contact::kSmoothedRounds) % 2 : 0),
        is_placing(number < contact::kPlacingRounds),
        is_closing(is_smoothed && number >= contact::kSmoothedRounds),
        body_step(contact::body_step(number, is_smoothed)) {}

  /// Of the corrections.
  Index copy;
  bool is_placing;
  /// Whether it comes after the last smoothing.
  bool is_closing;
  float body_step;
};

}  // namespace pliant::kernels::fast
