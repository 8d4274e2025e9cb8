#pragma once

#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "pliant/io.hpp"

namespace pliant {

inline constexpr std::array<std::pair<std::string_view, QuarterTurn>, 7> kQuarterTurns{
    {{"x90", QuarterTurn::kX90},
     {"x270", QuarterTurn::kX270},
     {"y90", QuarterTurn::kY90},
     {"y270", QuarterTurn::kY270},
     {"z90", QuarterTurn::kZ90},
     {"z270", QuarterTurn::kZ270},
     {"none", QuarterTurn::kNone}}};

/// Turns frames on the host about the origin. Nothing is rounded.
void turn(FrameView frames, QuarterTurn by);

/// A note that names the remedy, if the first of the frames is nearly the rest shape turned by a quarter, at
/// any place and scale. Both are on the host.
Notes quarter_turn_notes(ConstFrameView frames, std::string_view name, std::span<const Vec3> rest,
                         std::string_view rest_name);
inline bool is_about_axes(const Note& note) { return note.find("--turn-poses") != std::string::npos; }

}  // namespace pliant
