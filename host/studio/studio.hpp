#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <span>

#include "io/json.hpp"
#include "jobs/options.hpp"
#include "pliant/session.hpp"
#include "studio/server.hpp"

// What the page may ask for. It sends the files that a user would type and the words of a command, and gets
// the command's results back. So what it shows is what that command gives.

namespace pliant::studio {

/// All that the studio writes lies in this folder of the current one.
inline constexpr std::string_view kWorkFolder = "pliant-studio";

struct PageFile {
  std::string_view name;
  std::string_view text;
};
/// Those of host/studio/page, built in.
std::span<const PageFile> page_files();

struct Answer;

class Studio {
 public:
  using Parse = std::function<Job(jobs::Strings words)>;

  /// It works in the current folder. `opened` are the files that the page starts with.
  Studio(Parse parse, jobs::Strings opened);

  Reply answer(const Request& request);

 private:
  void list(const io::JsonView& request, Answer& answer);
  void save(const io::JsonView& request, Answer& answer);
  void load(const io::JsonView& request, Answer& answer);
  void run(const io::JsonView& request, Answer& answer);
  void mesh(const io::JsonView& request, Answer& answer);
  void frames(const io::JsonView& request, Answer& answer);
  void pairing(const io::JsonView& request, Answer& answer);
  void lake(const io::JsonView& request, Answer& answer);
  void swim(const io::JsonView& request, Answer& answer);

  /// Throws `InputError` if it would read or write where it may not.
  [[nodiscard]] Job job_of(const io::JsonView& request) const;

  Parse parse_;
  jobs::Strings opened_;
  std::mutex mutex_;
  Session session_{std::size_t{1} << 30U};
  std::optional<Population> lake_;
  Kit kit_;
};

}  // namespace pliant::studio
