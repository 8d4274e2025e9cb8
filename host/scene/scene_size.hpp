#pragma once

#include "files/json.hpp"

namespace pliant::scene {

/// Refuses a scene whose JSON alone shows that it is past a limit, before any of its shapes is made. Other
/// faults are left for its reader.
void check_size(const io::JsonView& scene);

}  // namespace pliant::scene
