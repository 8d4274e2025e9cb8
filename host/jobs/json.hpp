#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "pliant/verify.hpp"

namespace pliant::jobs {

/// For reports, which people read too, and so keep their order.
using Json = nlohmann::ordered_json;

/// On one line, unless it is indented. Bytes in a name that are not UTF-8 become U+FFFD.
std::string dump(const Json& json, int indent = -1);

/// The error is null where no frame was verified.
Json to_json(const Verification& verification);

}  // namespace pliant::jobs
