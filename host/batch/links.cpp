// Which jobs touch the same files, judged from their arguments before any has run.

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "batch/entry.hpp"
#include "core/disjoint_sets.hpp"
#include "files/file_log.hpp"
#include "files/input_file.hpp"
#include "files/json.hpp"
#include "files/sequence.hpp"
#include "formats/formats.hpp"
#include "io/shape_files.hpp"

namespace pliant::batch {
namespace {

namespace fs = std::filesystem;

struct Users {
  std::vector<std::size_t> readers;
  std::vector<std::size_t> writers;
};

bool is_glob(const fs::path& path) {
  return path.filename().native().find_first_of("*?") != std::string::npos;
}

/// What every file of a pattern starts and ends with.
std::pair<std::string, std::string> fixed_ends(const fs::path& pattern) {
  const std::string name = pattern.filename().string();
  if (io::names_shapes(pattern)) {
    return {name.substr(0, name.find(io::kShapeMark)),
            name.substr(name.rfind(io::kShapeMark) + io::kShapeMark.size())};
  }
  if (is_glob(pattern)) {
    return {name.substr(0, name.find_first_of("*?[")), name.substr(name.find_last_of("*?]") + 1)};
  }
  return {name.substr(0, name.find('%')), name.substr(name.find('d', name.find('%')) + 1)};
}

/// Whether some shape's file could be `other`, or among its files. The shapes' names are not known yet.
bool may_name(const fs::path& shapes, const fs::path& other) {
  const auto [start, end] = fixed_ends(shapes);
  if (!io::names_shapes(other) && !is_glob(other) && !io::NumberedName::parse(other)) {
    const std::string name = other.filename().string();
    return name.size() > start.size() + end.size() && name.starts_with(start) && name.ends_with(end);
  }
  const auto [other_start, other_end] = fixed_ends(other);
  return (start.starts_with(other_start) || other_start.starts_with(start)) &&
         (end.ends_with(other_end) || other_end.ends_with(end));
}

/// Whether a file, sequence or glob is, or overlaps, one that `pattern` stands for.
bool covers(const fs::path& pattern, const fs::path& other) {
  if (other.parent_path() != pattern.parent_path()) return false;
  if (io::names_shapes(pattern)) return may_name(pattern, other);
  if (io::names_shapes(other)) return may_name(other, pattern);
  const std::optional<io::NumberedName> numbered = io::NumberedName::parse(pattern);
  const std::optional<io::NumberedName> sequence = io::NumberedName::parse(other);
  if (numbered && is_glob(other)) return covers(other, pattern);
  const auto has = [&](const fs::path& file) {
    return numbered ? numbered->number_of(file.filename().string()).has_value()
                    : ::fnmatch(pattern.filename().c_str(), file.filename().c_str(), FNM_PERIOD) == 0;
  };
  if (!sequence) return has(other);
  // A glob may ask for certain digits.
  constexpr std::size_t kNumbersTried = 10'000;
  for (std::size_t number = 0; number < (numbered ? 1 : kNumbersTried); ++number) {
    if (has((*sequence)(number))) return true;
  }
  return false;
}

bool has_layers(const std::string& file) {
  const io::Format* const format = io::find_format(file);
  return format != nullptr && format->layers != nullptr;
}

class Usage {
 public:
  explicit Usage(std::vector<Entry>& jobs) : jobs_(jobs) {
    for (const Entry& job : jobs) {
      writes_layers_ = writes_layers_ || std::any_of(job.outputs.begin(), job.outputs.end(), has_layers);
    }
    for (std::size_t j = 0; j < jobs.size(); ++j) {
      const std::optional<Job>& job = jobs[j].job;
      const bool nests =
          job && (std::holds_alternative<SceneJob>(*job) || std::holds_alternative<CreatureJob>(*job) ||
                  std::holds_alternative<RouteJob>(*job) || std::holds_alternative<PlayJob>(*job));
      for (const std::string& output : jobs[j].outputs) users_[identity(output)].writers.push_back(j);
      for (const std::string& input : jobs[j].inputs) add_input(j, identity(input), nests);
    }
  }

  void link() {
    for (const auto& [name, users] : users_) {
      relate(name, users, users);
      const std::size_t wild =
          std::min(name.find_first_of("%*?", name.rfind('/')), name.find(io::kShapeMark, name.rfind('/')));
      if (wild == std::string::npos) continue;
      const std::string prefix = name.substr(0, wild);
      for (auto other = users_.lower_bound(prefix); other != users_.end() && other->first.starts_with(prefix);
           ++other) {
        if (other->first == name || !covers(name, other->first)) continue;
        relate(other->first, users, other->second);
        relate(other->first, other->second, users);
      }
    }
  }

  void reserve(const std::string& file) {
    const auto found = users_.find(identity(file));
    if (found == users_.end()) return;
    const auto& [readers, writers] = found->second;
    fail("{}: the batch itself uses this file, and so does {}", file,
         jobs_[writers.empty() ? readers[0] : writers[0]].label);
  }

 private:
  const std::string& identity(const std::string& path) {
    std::string& known = identities_[path];
    if (known.empty()) known = io::identity_of(path).string();
    return known;
  }

  void add_input(std::size_t job, const std::string& file, bool nests) {
    std::vector<std::size_t>& readers = users_[file].readers;
    if (!readers.empty() && readers.back() == job) return;
    readers.push_back(job);
    jobs_[job].reads.push_back(file);
    if (!(nests && io::extension_of(file) == ".json") && !(writes_layers_ && has_layers(file))) return;
    for (const std::string& named : files_in(file)) add_input(job, named, true);
  }

  /// USD layers, scenes, kits and graphs name further files. In JSON, any string with an extension is taken
  /// for one.
  const std::set<std::string>& files_in(const std::string& file) {
    const auto [entry, added] = named_files_.try_emplace(file);
    if (!added || io::FileStamp::of(file).size < 0) return entry->second;
    const auto add = [&, &found = entry->second](const std::string& name) {
      found.insert(identity(io::path_from(fs::path(file).parent_path(), name).string()));
    };
    try {
      if (has_layers(file)) {
        for (const std::string& name : io::find_format(file)->layers(file)) add(name);
        return entry->second;
      }
      const io::Json json = io::read_json(file);
      for (std::vector<const io::Json*> open{&json}; !open.empty();) {
        const io::Json& value = *open.back();
        open.pop_back();
        if (value.is_structured()) {
          for (const io::Json& item : value) open.push_back(&item);
        } else if (value.is_string() && fs::path(value.get<std::string>()).has_extension()) {
          add(value.get<std::string>());
        }
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the job will meet it again, and report it.
    }
    return entry->second;
  }

  /// A job that clashes with itself fails alone, when it runs.
  void relate(const std::string& name, const Users& writing, const Users& others) {
    for (const std::size_t writer : writing.writers) {
      for (const std::size_t rival : others.writers) {
        if (rival == writer) continue;
        fail("{}: both {} and {} write this; nothing was run", name, jobs_[std::min(writer, rival)].label,
             jobs_[std::max(writer, rival)].label);
      }
      for (const std::size_t reader : others.readers) {
        if (reader > writer) jobs_[reader].needs.push_back(writer);
        if (reader >= writer) continue;
        fail(
            "{}: {} reads this, and the later {} writes it; put the writer first, or give its output another "
            "name",
            name, jobs_[reader].label, jobs_[writer].label);
      }
    }
  }

  std::vector<Entry>& jobs_;
  bool writes_layers_ = false;
  std::map<std::string, Users> users_;
  std::map<std::string, std::string> identities_;
  std::map<std::string, std::set<std::string>> named_files_;
};

}  // namespace

bool stands_for(const std::string& pattern, const std::filesystem::path& file) {
  return (io::names_shapes(pattern) || io::NumberedName::parse(pattern)) &&
         covers(io::identity_of(pattern), io::identity_of(file.parent_path() / ".") / file.filename());
}

void link_jobs(std::vector<Entry>& jobs, const Strings& reserved) {
  Usage usage(jobs);
  for (const std::string& file : reserved) usage.reserve(file);
  usage.link();
  for (Entry& job : jobs) {
    std::sort(job.needs.begin(), job.needs.end());
    job.needs.erase(std::unique(job.needs.begin(), job.needs.end()), job.needs.end());
  }
}

std::vector<std::size_t> shard_of(const std::vector<Entry>& jobs, const Shard& shard) {
  DisjointSets chains(jobs.size());
  for (Index j = 0; j < jobs.size(); ++j) {
    for (const std::size_t need : jobs[j].needs) chains.join(j, static_cast<Index>(need));
  }
  std::map<std::size_t, std::size_t> turns;
  std::vector<std::size_t> chosen;
  for (Index j = 0; j < jobs.size(); ++j) {
    const std::size_t turn = turns.try_emplace(chains.find(j), turns.size()).first->second;
    if (turn % shard.count == shard.index) chosen.push_back(j);
  }
  return chosen;
}

}  // namespace pliant::batch
