#include "studio/uploads.hpp"

#include "files/json.hpp"

namespace pliant::studio {

void Uploads::add(const std::string& id, std::string_view part) {
  constexpr std::chrono::minutes kAbandoned(10);
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  std::erase_if(uploads_, [&](const auto& upload) { return upload.second.last_part + kAbandoned < now; });
  std::size_t bytes = part.size();
  for (const auto& upload : uploads_) bytes += upload.second.bytes.size();
  if (bytes > io::kMaxJsonBytes) {
    uploads_.erase(id);
    fail("the parts of a request are past the limit of {} bytes", io::kMaxJsonBytes);
  }
  uploads_[id].bytes += part;
  uploads_[id].last_part = now;
}

std::string Uploads::take(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  auto upload = uploads_.extract(id);
  if (upload.empty()) fail("no part of this request has come");
  return std::move(upload.mapped().bytes);
}

}  // namespace pliant::studio
