#include "studio/request_parts.hpp"

#include "files/json.hpp"

namespace pliant::studio {

void RequestParts::add(const std::string& id, std::string_view part) {
  constexpr std::chrono::minutes kAbandoned(10);
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::erase_if(bodies_, [&](const auto& body) { return body.second.last_part + kAbandoned < now; });
  std::size_t bytes = part.size();
  for (const auto& body : bodies_) bytes += body.second.bytes.size();
  if (bytes > io::kMaxJsonBytes) {
    bodies_.erase(id);
    fail("the parts of a request are past the limit of {} bytes", io::kMaxJsonBytes);
  }
  bodies_[id].bytes += part;
  bodies_[id].last_part = now;
}

std::string RequestParts::take(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  auto body = bodies_.extract(id);
  if (body.empty()) fail("no part of this request has come");
  return std::move(body.mapped().bytes);
}

}  // namespace pliant::studio
