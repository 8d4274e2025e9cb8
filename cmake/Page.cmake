# Writes studio_page.cpp, which holds the files of the studio's page.
pliant_sources(page_files host/studio/page/*.html host/studio/page/*.css host/studio/page/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(page_entries "")
foreach(file ${page_files})
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND page_entries "PageFile{\"${name}\", R\"page(${text})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT studio_page.cpp @ONLY CONTENT [[
#include <array>

#include "studio/studio.hpp"

std::span<const pliant::studio::PageFile> pliant::studio::page_files() {
  static constexpr std::array kFiles{@page_entries@};
  return kFiles;
}
]])
target_sources(pliant_studio_objects PRIVATE ${PROJECT_BINARY_DIR}/studio_page.cpp)
