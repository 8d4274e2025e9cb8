#include <cusparse.h>
#include <dlfcn.h>

#include <string>

#include "cuda/cusparse.hpp"

namespace pliant::kernels::cuda {
namespace {

void* open_library() {
  const std::string name = "libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR);
  void* library = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  return library != nullptr ? library
                            : ::dlopen(("/usr/local/cuda/lib64/" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace

void* cusparse_symbol(const char* name) {
  static void* const library = open_library();
  return library == nullptr ? nullptr : ::dlsym(library, name);
}

}  // namespace pliant::kernels::cuda
