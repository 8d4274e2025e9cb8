#pragma once

#include <memory>

#include "pliant/states.hpp"
#include "scene/graph.hpp"

namespace pliant::scene {

/// Plays a script on a state graph. Before time 0 it holds its first pose.
std::shared_ptr<const Source> open_player(const StateGraph& graph, const Script& script);

}  // namespace pliant::scene
