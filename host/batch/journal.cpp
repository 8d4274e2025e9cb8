#include "batch/journal.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "io/input_file.hpp"
#include "io/json.hpp"
#include "io/output_file.hpp"
#include "io/sequence.hpp"

namespace pliant::batch {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kTagLength = 24;

std::string hexadecimal(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

std::string digest_of_names(const std::vector<fs::path>& files) {
  std::string names;
  for (const fs::path& file : files) names.append(file.filename().native()).push_back('/');
  return digest_of(names);
}

}  // namespace

std::string digest_of(std::string_view bytes) {
  return hexadecimal(XXH3_128bits(bytes.data(), bytes.size()));
}

Journal::Journal(fs::path folder, const fs::path& jobs_folder)
    : folder_(std::move(folder)),
      jobs_folder_(jobs_folder),
      real_folder_(io::identity_of(jobs_folder / ".")) {}

std::string Journal::stored(const fs::path& path) const {
  // A job's relative paths were put behind the folder as text, and are taken back the same way.
  for (const fs::path* folder : {&real_folder_, &jobs_folder_}) {
    const std::string prefix = (*folder / "").string();
    if (path.native().starts_with(prefix)) return path.native().substr(prefix.size());
  }
  return path.is_absolute() ? path.string() : fs::absolute(path).string();
}

std::string Journal::tag_of(const fs::path& output) const {
  return digest_of(stored(output)).substr(0, kTagLength);
}

fs::path Journal::record_of(const Entry& job) const { return folder_ / (tag_of(job.outputs[0]) + ".json"); }

std::string Journal::command_of(const Entry& job) const {
  // A job that names this folder in full would not follow a copy of it, as the stored paths do.
  const bool tied = job.signature.find((real_folder_ / "").string()) != std::string::npos;
  return digest_of(job.signature + (tied ? "tied" : ""));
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
  const auto is_unchanged = [&](const io::JsonView& file) {
    const fs::path path = jobs_folder_ / file["path"].text();
    const io::FileStamp now = io::FileStamp::of(path);
    if (now.size == io::FileStamp::kIrregular || file["size"].raw() != now.size) return false;
    // A file that was only touched, or copied, is known by its contents.
    return file["times"].raw() == now.times ||
           (digest(path, now) == file["digest"].text() && !file["digest"].text().empty());
  };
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
    if (record["command"].text() != command_of(job) || record["outputs"].size() == 0 ||
        !all("inputs", is_unchanged) || !all("patterns", matches_the_same) || !all("outputs", is_unchanged)) {
      return {};
    }
    Outcome outcome{.printed = record["stdout"].text()};
    for (const io::JsonView& note : record.list("notes")) outcome.notes.push_back(note.text());
    return outcome;
  } catch (const InputError&) {
    return {};
  }
}

void Journal::record(const Entry& job, const io::FileLog& files, const Outcome& outcome) {
  if (folder_.empty() || job.outputs.empty()) return;
  const auto entry = [&](const fs::path& path, const io::FileStamp& stamp) {
    return io::Json{{"path", stored(path)},
                    {"size", stamp.size},
                    {"times", stamp.times},
                    {"digest", digest(path, stamp)}};
  };
  io::FileLog own{.tag = files.tag};
  const io::FileLogScope scope(&own);
  io::Json json{
      {"version", 1}, {"command", command_of(job)}, {"notes", outcome.notes}, {"stdout", outcome.printed}};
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

void Journal::sweep(std::set<fs::path> folders, const std::set<std::string>& tags) const {
  if (!folder_.empty()) folders.insert(folder_);
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
      const std::string name = entry->path().filename().string();
      if (name.starts_with(io::kTemporaryPrefix) &&
          tags.contains(name.substr(io::kTemporaryPrefix.size(), kTagLength))) {
        std::error_code ignored;
        fs::remove(entry->path(), ignored);
      }
    }
  }
}

}  // namespace pliant::batch
