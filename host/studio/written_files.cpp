#include "studio/written_files.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "files/folder_index.hpp"
#include "files/input_file.hpp"
#include "files/output_file.hpp"
#include "files/text.hpp"
#include "studio/digest.hpp"

namespace pliant::studio {
namespace {

constexpr std::string_view kLast = "last-";
/// A file's next text is put under this prefix first. So a kill at any step leaves the file equal to a copy.
constexpr std::string_view kNext = "next-";
/// An empty file with this prefix says that the text is a user's own.
constexpr std::string_view kByHand = "by-hand-";
/// It holds a digest, since outputs are large and are never read back.
constexpr std::string_view kSum = "sum-";

constexpr std::string_view kCutShort = "was cut short, so it is written again";

std::string edit_id(const Path& file, std::string_view text) {
  return digest_of(
      fmt::format("{} {} {}", file.filename().string(), io::FileStamp::of(file).times[0], digest_of(text)));
}

/// Gives a program that is writing the file a second to finish.
void wait_until_still(const Path& file) {
  constexpr int kTries = 10;
  for (int tries = 0; tries < kTries; ++tries) {
    const io::FileStamp before = io::FileStamp::of(file);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (io::FileStamp::of(file) == before) return;
  }
}

/// Whole lines may be taken off by hand, but half a number is no edit.
bool is_cut_short(std::string_view text, std::string_view whole) {
  if (text.empty()) return true;
  return text.size() < whole.size() && whole.starts_with(text) && text.back() != '\n' &&
         whole[text.size()] != '\n';
}

io::Json rows_or_null(const WrittenFiles::Reader& read, const Path& name, const Path& file) {
  try {
    return read(name, file);
  } catch (const InputError&) {
    return nullptr;
  }
}

void move_file(const Path& from, const Path& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error) fail_to_save(to, error);
}

}  // namespace

Path WrittenFiles::copy_of(const Path& file, std::string_view prefix) const {
  return copies_ / (std::string(prefix) + file.filename().string());
}

bool WrittenFiles::is_known(const Path& file, Notes& notes) {
  const io::FileStamp stamp = io::FileStamp::of(file);
  const std::optional<std::string> text = read_own(file, notes);
  if (text && text != read_own(copy_of(file, kLast), notes)) {
    if (text != read_own(copy_of(file, kNext), notes)) return false;
    move_file(copy_of(file, kNext), copy_of(file, kLast));
  }
  stamps_[file] = stamp;
  return true;
}

std::optional<HandEdit> WrittenFiles::hand_edit(const Path& file, const Reader& read, Notes& notes) {
  if (stamps_.contains(file) && stamps_[file] == io::FileStamp::of(file)) return std::nullopt;
  stamps_.erase(file);
  if (is_known(file, notes)) return std::nullopt;
  wait_until_still(file);
  const std::optional<std::string> text = read_own(file, notes);
  const std::optional<std::string> last = read_own(copy_of(file, kLast), notes);
  if (!text || text == last) return std::nullopt;
  if (!last && text->empty()) {
    std::filesystem::remove(file);
  } else if (last && is_cut_short(*text, *last)) {
    set_aside(file, kCutShort, notes);
  } else {
    try {
      return HandEdit{edit_id(file, *text), last ? rows_or_null(read, file, copy_of(file, kLast)) : nullptr,
                      read(file, file), last || text->ends_with('\n') ? "" : *text};
    } catch (const InputError& error) {
      std::string_view cause = error.what();
      if (const std::string folder = (file.parent_path() / "").string(); cause.starts_with(folder)) {
        cause.remove_prefix(folder.size());
      }
      set_aside(file, fmt::format("was changed, but cannot be read in ({})", io::one_line(cause)), notes);
    }
  }
  return std::nullopt;
}

void WrittenFiles::accept(const Path& file, const std::string& id, Notes& notes) {
  const std::optional<std::string> text = read_own(file, notes);
  if (!text || edit_id(file, *text) != id || text == read_own(copy_of(file, kLast), notes)) return;
  take_as_known(file, *text, notes);
}

void WrittenFiles::assume(const Path& file, const Path& like, Notes& notes) {
  if (!clear_place(file, notes) || clear_place(copy_of(file, kLast), notes)) return;
  if (const std::optional<std::string> text = read_own(like, notes)) take_as_known(file, *text, notes);
}

void WrittenFiles::take_as_known(const Path& file, const std::string& text, Notes& notes) const {
  if (!clear_place(copy_of(file, kByHand), notes)) io::write_file(copy_of(file, kByHand), "");
  io::write_file(copy_of(file, kLast), text);
}

void WrittenFiles::forget(Notes& notes) {
  for (const std::string& name : io::names_in(copies_, std::string(kLast))) {
    if (is_set_aside(name)) continue;
    // If the file is damaged too, its copy is the last that is left.
    const Path file = copies_.parent_path() / name.substr(kLast.size());
    const std::optional<std::string> last = read_own(copies_ / name, notes);
    const std::optional<std::string> text = read_own(file, notes);
    if (!last) continue;
    const bool is_cut = text && text != last && is_cut_short(*text, *last);
    if (is_cut) set_aside(file, kCutShort, notes);
    if (is_cut || !text) move_file(copies_ / name, file);
  }
  for (const auto& copy : std::filesystem::directory_iterator(copies_)) {
    if (!is_set_aside(copy) && std::filesystem::is_regular_file(copy.symlink_status())) {
      std::filesystem::remove(copy);
    }
  }
  stamps_.clear();
}

void WrittenFiles::write(const Path& file, const std::optional<std::string>& text, const Reader& read,
                         Notes& notes) {
  const std::optional<std::string> before = read_own(file, notes);
  // One that is left alone keeps the plans that were made from it.
  if (text == before) return;
  const Path next = copy_of(file, kNext);
  clear_place(next, notes);
  if (text) io::write_file(next, *text);
  if (before && clear_place(copy_of(file, kByHand), notes)) {
    const io::Json rows = text ? rows_or_null(read, file, next) : nullptr;
    if (!rows.is_null() && rows == rows_or_null(read, file, file)) return;
    keep_copy(file);
    std::filesystem::remove(copy_of(file, kByHand));
  }
  clear_place(copy_of(file, kLast), notes);
  if (text) {
    io::write_file(file, *text);
    move_file(next, copy_of(file, kLast));
  } else {
    for (const Path& each : {file, next, copy_of(file, kLast)}) std::filesystem::remove(each);
  }
}

void WrittenFiles::before_job(const Path& output, Notes& notes) const {
  const std::optional<std::string> sum = read_own(copy_of(output, kSum), notes);
  if (!sum) return;
  if (const auto bytes = read_own(output, notes); bytes && digest_of(*bytes) != sum) {
    set_aside(output, "was changed, but the studio works it out anew", notes);
  }
  std::filesystem::remove(copy_of(output, kSum));
}

void WrittenFiles::after_job(const Path& output) const {
  if (std::filesystem::is_regular_file(output)) {
    io::write_file(copy_of(output, kSum), digest_of(io::read_file(output)));
  }
}

}  // namespace pliant::studio
