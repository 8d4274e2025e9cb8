// H.264 in an MP4, through an installed ffmpeg.

#include "core/child.hpp"
#include "core/fail.hpp"
#include "files/output_file.hpp"
#include "preview/film.hpp"

namespace pliant::preview {
namespace {

class Mp4 final : public FilmSink {
 public:
  Mp4(const std::filesystem::path& path, const FilmShape& shape)
      : file_(path),
        ffmpeg_({"ffmpeg",
                 "-loglevel",
                 "error",
                 "-y",
                 "-f",
                 "rawvideo",
                 "-pixel_format",
                 "rgb24",
                 "-video_size",
                 fmt::format("{}x{}", shape.width, shape.height),
                 "-framerate",
                 fmt::format("{}", shape.fps),
                 "-i",
                 "pipe:0",
                 "-pix_fmt",
                 "yuv420p",
                 "-crf",
                 "18",
                 "-movflags",
                 "+faststart",
                 "-f",
                 "mp4",
                 "file:" + file_.temporary().string()}) {
    if (!ffmpeg_.started()) {
      fail("{}: an MP4 needs ffmpeg on the path; install it, or write a .gif or name.%04d.png", file_.name());
    }
  }

  void write(const Picture& picture) override {
    check(ffmpeg_.send({reinterpret_cast<const char*>(picture.data()), picture.size()}));
  }

  Notes commit() override {
    check(ffmpeg_.finish());
    file_.commit();
    return {};
  }

 private:
  void check(bool fine) const {
    if (!fine) fail<OutputError>("{}: ffmpeg could not write it", file_.name());
  }

  io::OutputFile file_;
  Child ffmpeg_;
};

}  // namespace

std::unique_ptr<FilmSink> open_mp4(const std::filesystem::path& path, const FilmShape& shape) {
  return std::make_unique<Mp4>(path, shape);
}

}  // namespace pliant::preview
