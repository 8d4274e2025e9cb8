#pragma once

#include <vector>

#include "files/json.hpp"
#include "scene/track.hpp"

namespace pliant::scene {

/// The times of an object's "keys", each of which also has `payload`.
std::vector<Key> read_keys(const io::JsonView& json, const char* payload);
/// A number, or an object with "keys" of them.
Track read_number_track(const io::JsonView& json);
/// From a node's "translation", "rotation" and "scale".
Motion read_motion(const io::JsonView& json);

}  // namespace pliant::scene
