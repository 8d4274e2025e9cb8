#include "preview/film.hpp"

#include <deque>

#include "files/input_file.hpp"
#include "files/leftovers.hpp"
#include "files/output_file.hpp"
#include "formats/png.hpp"

namespace pliant::preview {
namespace {

class NumberedPngs final : public FilmSink {
 public:
  NumberedPngs(const std::filesystem::path& path, const FilmShape& shape)
      : name_(io::NumberedName::parse(path).value()), shape_(shape) {}

  void write(const Picture& picture) override {
    io::OutputFile& file = files_.emplace_back(name_(shape_.start_frame + files_.size()));
    file.write(io::encode_png(picture, shape_.width, shape_.height));
    file.close();
  }

  Notes commit() override {
    Notes notes;
    io::publish_sequence(files_, name_, shape_.start_frame, notes);
    return notes;
  }

 private:
  io::NumberedName name_;
  FilmShape shape_;
  std::deque<io::OutputFile> files_;
};

}  // namespace

bool is_film(const std::filesystem::path& path) {
  const std::string extension = io::extension_of(path);
  return extension == ".gif" || extension == ".mp4" || (extension == ".png" && io::NumberedName::parse(path));
}

std::unique_ptr<FilmSink> open_film(const std::filesystem::path& path, const FilmShape& shape) {
  const std::string extension = io::extension_of(path);
  if (extension == ".png") return std::make_unique<NumberedPngs>(path, shape);
  return extension == ".gif" ? open_gif(path, shape) : open_mp4(path, shape);
}

}  // namespace pliant::preview
