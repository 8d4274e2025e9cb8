#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pliant::cli {

/// The files that a line of a jobs file was meant to write, where it is no valid job or not even JSON.
std::vector<std::string> intended_outputs(std::string_view line);

}  // namespace pliant::cli
