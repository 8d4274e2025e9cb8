#pragma once

#include "files/json.hpp"
#include "pliant/states.hpp"

namespace pliant::states {

/// From an object's "events" or "words", "start", "seed" and "duration".
Script script_of(const io::JsonView& json);

}  // namespace pliant::states
