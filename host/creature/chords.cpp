#include "creature/chords.hpp"

#include <cmath>

namespace pliant::creature {

Chords::Chords(const Line& outline, std::span<const Triangle> triangles) : outline_(outline) {
  for (const auto& [a, b, c] : triangles) {
    forks_[{a, c}].apex = b;
    forks_[{b, a}].apex = c;
    forks_[{c, b}].apex = a;
  }
  for (const auto& [chord, fork] : forks_) weigh(chord);
}

double Chords::weigh(Chord chord) {
  if (is_external(chord)) return 0;
  Fork& fork = forks_.at(chord);
  if (fork.way >= 0) return fork.way;
  const auto through = [&](Chord next) {
    return weigh(next) + norm(middle(next) - middle(chord)) * std::sqrt(length(chord) + length(next));
  };
  const double right = through({chord.from, fork.apex});
  const double left = through({fork.apex, chord.to});
  fork.right = right > left;
  return fork.way = std::max(right, left);
}

Vec3 Chords::arc_middle(Chord chord) const {
  return 0.5 * (at(chord, steps(chord) / 2) + at(chord, (steps(chord) + 1) / 2));
}

double Chords::area_beyond(Chord chord) const {
  Line arc(steps(chord) + 1);
  for (Index i = 0; i < arc.size(); ++i) arc[i] = at(chord, i);
  return signed_area(arc);
}

std::pair<Chord, Chord> Chords::beyond(Chord chord) const {
  const Fork& fork = forks_.at(chord);
  const Chord right{chord.from, fork.apex};
  const Chord left{fork.apex, chord.to};
  return fork.right ? std::pair(right, left) : std::pair(left, right);
}

Chord Chords::end_of(Chord chord) const {
  while (!is_external(chord)) chord = beyond(chord).first;
  return chord;
}

}  // namespace pliant::creature
