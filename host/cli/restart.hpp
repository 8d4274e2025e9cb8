#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Going on in a new process, which is the only cure for a lost GPU. It keeps the process's number, its files
// and its working folder, so a shell or a scheduler sees one command.

namespace pliant::cli {

/// Runs this process's command line again in its place, where `handover` gives `state`. Returns only if that
/// cannot be done, as where the command line does not end in `arguments` because another program has called
/// the command. Nothing is unwound, so no output may be open.
void restart(const std::vector<std::string>& arguments, std::string_view state);

/// What the process before this one passed to `restart`, if there was one.
const std::optional<std::string>& handover();

}  // namespace pliant::cli
