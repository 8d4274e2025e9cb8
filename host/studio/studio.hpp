#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "files/json.hpp"
#include "jobs/findings.hpp"
#include "jobs/options.hpp"
#include "jobs/workbench.hpp"
#include "pliant/jobs.hpp"
#include "studio/meshes.hpp"
#include "studio/request_parts.hpp"
#include "studio/server.hpp"
#include "studio/takes.hpp"
#include "studio/work_folder.hpp"

// What the page may ask for. It sends the files that a user would type and the words of a command, and gets
// the command's results back. So what it shows is what that command gives.

namespace pliant::studio {

struct PageFile {
  std::string_view name;
  std::string_view text;
};
/// Those of host/studio/page, built in.
std::span<const PageFile> page_files();

class Project;

class Studio {
 public:
  using Parse = std::function<Job(jobs::Strings words)>;

  /// It works in the current folder. `opened` are the files that the page starts with.
  Studio(Parse parse, jobs::Strings opened);
  ~Studio();

  Reply answer(const Request& request);

 private:
  void list(const io::JsonView& request, Answer& answer);
  void open(const io::JsonView& request, Answer& answer);
  void sync(const io::JsonView& request, Answer& answer);
  void save(const io::JsonView& request, Answer& answer);
  void load(const io::JsonView& request, Answer& answer);
  void run(const io::JsonView& request, Answer& answer);
  void mesh(const io::JsonView& request, Answer& answer);
  void contents(const io::JsonView& request, Answer& answer);
  void take(const io::JsonView& request, Answer& answer);
  void play(const io::JsonView& request, Answer& answer);
  void lake(const io::JsonView& request, Answer& answer);
  void swim(const io::JsonView& request, Answer& answer);

  /// Its body is a line of JSON that lists the files, and then their bytes.
  static void upload(std::string_view body, Answer& answer);

  /// `output` has the result, unless that is a rig.
  void add_findings(jobs::Findings findings, const std::string& output, Answer& answer);
  /// Throws `InputError` if it would read or write where it may not.
  [[nodiscard]] Job job_of(const io::JsonView& request, Answer& answer) const;
  Project& project_of(const io::JsonView& request);
  /// False if they are a project's, and the page has to catch up first.
  bool write_files(const io::JsonView& request, Answer& answer);

  Parse parse_;
  jobs::Strings opened_;
  RequestParts parts_;
  Meshes meshes_;
  Takes takes_;
  std::mutex projects_mutex_;
  /// By folder.
  std::map<std::string, std::unique_ptr<Project>> projects_;
  /// For all that follows.
  std::mutex jobs_mutex_;
  jobs::Plans plans_{std::size_t{1} << 30U};
  jobs::Workbench workbench_{plans_};
  jobs::Findings findings_;
  std::optional<Population> lake_;
  Kit kit_;
};

}  // namespace pliant::studio
