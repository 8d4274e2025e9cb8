#include "batch/outcome.hpp"

#include <algorithm>
#include <array>

#include "io/json.hpp"

namespace pliant::batch {
namespace {

constexpr std::array<std::string_view, 3> kStatusNames{"done", "skipped", "failed"};

}  // namespace

std::string Outcome::to_json(const Job& job) const {
  const auto or_null = [](const std::string& text) { return text.empty() ? "null" : cli::json_string(text); };
  return fmt::format(
      R"({{"id": {}, "line": {}, "status": "{}", "exit_status": {}, "error": {}, "outputs": {}, "notes": {}, )"
      R"("stdout": {}, "backend": {}, "launched_with": {}, "retries": {}, "seconds": {:.6f}}})",
      or_null(job.id), job.line, kStatusNames.at(static_cast<std::size_t>(status)), exit_status,
      or_null(error), cli::json_strings(outputs), cli::json_strings(notes), cli::json_string(printed),
      or_null(backend), company - 1, retries, seconds);
}

Outcome Outcome::from_json(const std::string& line) {
  const io::Json json = io::parse_json(line, "a worker's report");
  const io::JsonView view(json, "a worker's report");
  const auto* const name = std::find(kStatusNames.begin(), kStatusNames.end(), view["status"].text());
  return {.status = static_cast<Status>(name - kStatusNames.begin()),
          .error = view.text_or("error"),
          .exit_status = static_cast<int>(view["exit_status"].count()),
          .outputs = view["outputs"].raw(),
          .notes = view["notes"].raw(),
          .printed = view["stdout"].text(),
          .backend = view.text_or("backend"),
          .company = view["launched_with"].count() + 1,
          .retries = view["retries"].count(),
          .seconds = view["seconds"].number()};
}

}  // namespace pliant::batch
