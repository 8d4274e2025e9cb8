#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "jobs/context.hpp"
#include "pliant/asset.hpp"

namespace pliant::jobs {

/// An asset's clips, to be played into a file that does not keep its rig.
struct Showing {
  /// A clip's number, and a time in it.
  using Moment = std::pair<std::size_t, double>;

  std::string output;
  std::shared_ptr<const Mesh> mesh;
  const Asset* asset = nullptr;
  WriteOptions options;
  std::vector<Moment> moments{};
};

/// Writes each one's frames, or the bones that are fitted to them.
void write_showings(std::span<const Showing> showings, Context& context);

}  // namespace pliant::jobs
