#include "batch/journal.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "files/folder_index.hpp"
#include "files/input_file.hpp"
#include "files/json.hpp"
#include "files/leftovers.hpp"
#include "files/output_file.hpp"
#include "files/sequence.hpp"
#include "formats/formats.hpp"
#include "io/shape_files.hpp"

namespace pliant::batch {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kRecordNameLength = 24;

std::string hexadecimal(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

std::string digest_of_names(const std::vector<fs::path>& files) {
  std::string names;
  for (const fs::path& file : files) names.append(file.filename().native()).push_back('/');
  return digest_of(names);
}

bool is_pattern(const std::string& output) {
  return io::names_shapes(output) || io::NumberedName::parse(output);
}

std::set<std::string> names_of(const std::vector<fs::path>& files) {
  std::set<std::string> names;
  for (const fs::path& file : files) names.insert(file.filename().string());
  return names;
}

}  // namespace

std::string digest_of(std::string_view bytes) {
  return hexadecimal(XXH3_128bits(bytes.data(), bytes.size()));
}

Journal::Journal(fs::path folder, const fs::path& jobs_folder)
    : folder_(std::move(folder)),
      jobs_folder_(jobs_folder),
      real_folder_(io::identity_of(jobs_folder / ".")),
      full_names_{(real_folder_ / "").string()} {
  if (jobs_folder.is_absolute()) full_names_.push_back((jobs_folder / "").string());
}

std::string Journal::stored(const fs::path& path) const {
  // A job's relative paths were put behind the folder as text, and are taken back the same way.
  for (const fs::path* folder : {&real_folder_, &jobs_folder_}) {
    const std::string prefix = (*folder / "").string();
    if (path.native().starts_with(prefix)) return path.native().substr(prefix.size());
  }
  return path.is_absolute() ? path.string() : fs::absolute(path).string();
}

fs::path Journal::record_of(const Entry& job) const {
  return folder_ / (digest_of(stored(job.outputs[0])).substr(0, kRecordNameLength) + ".json");
}

std::string Journal::command_of(const Entry& job) const {
  // A job that names this folder in full would not follow a copy of it, as the stored paths do.
  const bool tied = std::ranges::any_of(
      full_names_, [&](const std::string& name) { return job.signature.find(name) != std::string::npos; });
  return digest_of(job.signature + (tied ? "tied" : ""));
}

bool Journal::is_tied_to_folder(const io::FileLog& files) const {
  const auto is_within = [&](const fs::path& path) {
    return std::ranges::any_of(full_names_,
                               [&](const std::string& name) { return path.native().starts_with(name); });
  };
  const auto has_layer_within = [&](const auto& file) {
    const io::Format* const format = io::find_format(file.first);
    return file.second.size >= 0 && format != nullptr && format->layers != nullptr &&
           std::ranges::any_of(format->layers(file.first), is_within);
  };
  return std::ranges::any_of(files.named_in_full, is_within) ||
         std::ranges::any_of(files.read, has_layer_within);
}

bool Journal::is_unchanged(const io::JsonView& file) {
  const fs::path path = jobs_folder_ / file["path"].text();
  const io::FileStamp now = io::FileStamp::of(path);
  if (now.size == io::FileStamp::kIrregular || file["size"].raw() != now.size) return false;
  // A file that was only touched, or copied, is known by its contents.
  return file["times"].raw() == now.times ||
         (digest(path, now) == file["digest"].text() && !file["digest"].text().empty());
}

std::string Journal::digest(const fs::path& path, const io::FileStamp& stamp) {
  if (stamp.size < 0) return "";
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = digests_.find(path); known != digests_.end() && known->second.first == stamp) {
      return known->second.second;
    }
  }
  constexpr std::size_t kBlock = std::size_t{64} << 10U;
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  const io::InputFile file(path);
  for (std::size_t at = 0; at < file.size(); at += kBlock) {
    const std::string block = file.read(at, std::min(kBlock, file.size() - at));
    XXH3_128bits_update(&state, block.data(), block.size());
  }
  if (io::FileStamp::of(path) != stamp) return "";
  const std::scoped_lock lock(mutex_);
  return (digests_[path] = {stamp, hexadecimal(XXH3_128bits_digest(&state))}).second;
}

std::optional<Outcome> Journal::find(const Entry& job) {
  if (folder_.empty() || job.outputs.empty() || io::FileStamp::of(record_of(job)).size < 0) return {};
  const io::FileLogScope unlogged(nullptr);
  const auto unchanged = [&](const io::JsonView& file) { return is_unchanged(file); };
  const auto matches_the_same = [&](const io::JsonView& pattern) {
    Notes ignored;
    return digest_of_names(io::expand_sequences({jobs_folder_ / pattern["path"].text()}, ignored)) ==
           pattern["digest"].text();
  };
  // A record that cannot be read, or names a file that cannot, is as good as none.
  try {
    const io::Json json = io::read_json(record_of(job));
    const io::JsonView record(json, "");
    record.require_version();
    const auto all = [&](const char* key, const auto& holds) {
      const std::vector<io::JsonView> items = record.list(key);
      return std::all_of(items.begin(), items.end(), holds);
    };
    if (record.has("folder") && record["folder"].text() != real_folder_.string()) return {};
    if (record["command"].text() != command_of(job) || record["outputs"].size() == 0 ||
        !all("inputs", unchanged) || !all("patterns", matches_the_same) || !all("outputs", unchanged)) {
      return {};
    }
    Outcome outcome{.printed = record["stdout"].text()};
    std::set<std::string> warnings;
    for (const io::JsonView& warning : record.list("warnings")) warnings.insert(warning.text());
    for (const io::JsonView& note : record.list("notes")) {
      outcome.notes.emplace_back(note.text(), warnings.contains(note.text()));
    }
    return outcome;
  } catch (const InputError&) {
    return {};
  }
}

void Journal::record(const Entry& job, const io::FileLog& files, Outcome& outcome) {
  if (job.outputs.empty()) return;
  if (std::ranges::any_of(job.outputs, is_pattern)) {
    const std::scoped_lock lock(mutex_);
    written_[job.outputs[0]] = names_of(files.written);
  }
  if (folder_.empty()) return;
  const auto entry = [&](const fs::path& path, const io::FileStamp& stamp) {
    return io::Json{{"path", stored(path)},
                    {"size", stamp.size},
                    {"times", stamp.times},
                    {"digest", digest(path, stamp)}};
  };
  const io::FileLogScope unlogged(nullptr);
  remove_dropped_files(job, files, outcome);
  io::Json json{{"version", 1},
                {"command", command_of(job)},
                {"notes", outcome.notes},
                {"warnings", warnings_among(outcome.notes)},
                {"stdout", outcome.printed}};
  // Where a file names another in this folder in full, the stored path is right only for this very folder.
  if (is_tied_to_folder(files)) json["folder"] = real_folder_.string();
  json["inputs"] = json["patterns"] = json["outputs"] = io::Json::array();
  for (const auto& [path, stamp] : files.read) json["inputs"].push_back(entry(path, stamp));
  for (const auto& [pattern, found] : files.matched) {
    json["patterns"].push_back({{"path", stored(pattern)}, {"digest", digest_of_names(found)}});
  }
  for (const fs::path& path : files.written) json["outputs"].push_back(entry(path, io::FileStamp::of(path)));
  std::error_code error;
  fs::create_directories(folder_, error);
  // A name that is not UTF-8 is stored as one that no file has, so its job runs again.
  io::write_file(record_of(job), json.dump(1, ' ', false, io::Json::error_handler_t::replace) + '\n');
}

void Journal::remove_dropped_files(const Entry& job, const io::FileLog& files, Outcome& outcome) {
  if (!std::ranges::any_of(job.outputs, is_pattern) || io::FileStamp::of(record_of(job)).size < 0) return;
  std::set<std::string> current;
  for (const fs::path& file : files.written) current.insert(stored(file));
  std::vector<fs::path> removed;
  try {
    const io::Json json = io::read_json(record_of(job));
    for (const io::JsonView& file : io::JsonView(json, "").list("outputs")) {
      const fs::path path = jobs_folder_ / file["path"].text();
      const auto has_it = [&](const std::string& output) { return stands_for(output, path); };
      // One that has been edited since, or that the job now reads, is no longer the job's to remove.
      if (current.contains(file["path"].text()) || !std::ranges::any_of(job.outputs, has_it) ||
          files.read.contains(path) || !is_unchanged(file)) {
        continue;
      }
      if (std::error_code error; fs::remove(path, error)) {
        io::note_change(path, false);
        removed.push_back(path);
      }
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): an unreadable record is as good as none.
  }
  if (removed.empty()) return;
  std::erase_if(outcome.notes, io::is_about_strays);
  outcome.notes.push_back(remark(fmt::format("removed {} that only this job's last run wrote, from {} on",
                                             counted(removed.size(), "file"), removed[0].string())));
  const std::set<std::string> names = names_of(files.written);
  for (const std::string& output : job.outputs) {
    const std::optional<io::NumberedName> pattern = io::NumberedName::parse(output);
    if (!pattern) continue;
    std::vector<std::size_t> numbers;
    for (const std::string& name : names) {
      if (const std::optional<std::size_t> number = pattern->number_of(name)) numbers.push_back(*number);
    }
    if (!numbers.empty()) io::note_strays(*pattern, std::ranges::min(numbers), numbers.size(), outcome.notes);
  }
}

std::optional<std::set<std::string>> Journal::names_written_by(const Entry& job) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = written_.find(job.outputs[0]); known != written_.end()) return known->second;
  }
  if (folder_.empty() || std::ranges::none_of(job.outputs, is_pattern)) return {};
  // A job may start within another that waits to share its launch.
  const io::FileLogScope unlogged(nullptr);
  try {
    const io::Json json = io::read_json(record_of(job));
    std::set<std::string> names;
    for (const io::JsonView& file : io::JsonView(json, "").list("outputs")) {
      names.insert(fs::path(file["path"].text()).filename().string());
    }
    return names;
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace pliant::batch
