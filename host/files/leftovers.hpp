#pragma once

#include <cstddef>
#include <deque>
#include <string>

#include "files/output_file.hpp"
#include "files/sequence.hpp"

// Files of an earlier sequence, which a reader would take for frames of a new one with the same name.

namespace pliant::io {

/// Publishes `files`, which are the pattern's from `first` on. If they replace the start of a longer
/// sequence, its tail goes into a new folder under `pliant-set-aside/`. Other files of the pattern may be
/// another run's share of one sequence, so they stay, with a warning.
void publish_sequence(std::deque<OutputFile>& files, const NumberedName& pattern, std::size_t first,
                      Notes& notes);

/// Says which files of the pattern are not among the `count` that were just written from `first` on.
void note_strays(const NumberedName& pattern, std::size_t first, std::size_t count, Notes& notes);
/// Whether `note` is one of those.
bool is_about_strays(const std::string& note);

}  // namespace pliant::io
