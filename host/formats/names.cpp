#include "formats/names.hpp"

#include <fmt/core.h>
#include <utf8.h>

namespace pliant::io {

std::string stored_name(std::string_view name) {
  std::string stored;
  for (std::size_t bad = 0; (bad = utf8::find_invalid(name)) != std::string_view::npos;
       name.remove_prefix(bad + 1)) {
    stored += fmt::format("{}%{:02X}", name.substr(0, bad), static_cast<unsigned char>(name[bad]));
  }
  return stored.append(name);
}

}  // namespace pliant::io
