cmake_minimum_required(VERSION 3.25)
project(pliant VERSION 0.1.0 LANGUAGES CXX)

option(PLIANT_CUDA "Build the CUDA backend if the toolkit is present" ON)
option(PLIANT_TESTS "Build the tests, the emulator and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PLIANT_PYTHON "Build the Python package (needs nanobind)" OFF)
option(PLIANT_WERROR "Treat compiler warnings as errors" OFF)
option(PLIANT_FUZZ "Build only the libFuzzer targets (needs Clang)" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

# What every file of the project is compiled with. Contraction is off, so that fused multiply-adds are where
# the source puts them, whatever the vector width.
add_library(pliant_settings INTERFACE)
target_include_directories(pliant_settings INTERFACE include host kernels)
target_compile_definitions(pliant_settings INTERFACE PLIANT_VERSION="${PROJECT_VERSION}")
target_compile_options(pliant_settings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -ffp-contract=off -fno-math-errno
                            -fno-semantic-interposition $<$<BOOL:${PLIANT_WERROR}>:-Werror>>)
target_link_libraries(pliant_settings INTERFACE fmt::fmt)

function(pliant_sources variable)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB found CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# The library is built in three parts, so that the tests can swap the readers or the CUDA backend for
# instrumented ones without compiling the rest again.
pliant_sources(PLIANT_FILE_SOURCES host/io/*.cpp host/io/*/*.cpp host/*/*_file.cpp host/rigidity/handles.cpp)
list(REMOVE_DUPLICATES PLIANT_FILE_SOURCES)
pliant_sources(PLIANT_CORE_SOURCES host/core/*.cpp host/mesh/*.cpp host/preview/*.cpp host/rigidity/*.cpp
               host/lattice/*.cpp host/scene/*.cpp host/morph/*.cpp host/creature/*.cpp host/states/*.cpp
               kernels/cpu/*.cpp kernels/reference/*.cpp kernels/shared/*.cpp)
list(REMOVE_ITEM PLIANT_CORE_SOURCES ${PLIANT_FILE_SOURCES})
pliant_sources(PLIANT_CUDA_SOURCES kernels/cuda/*.cu kernels/cuda/*.cpp)
list(FILTER PLIANT_CUDA_SOURCES EXCLUDE REGEX "/(absent|cusparse_loader)\\.cpp$")
set(PLIANT_FILE_LIBRARIES pliant_settings nlohmann_json::nlohmann_json FastFloat::fast_float pugixml::pugixml stb::stb
                          utf8cpp yaml-cpp::yaml-cpp)

add_library(pliant_files OBJECT ${PLIANT_FILE_SOURCES})
target_link_libraries(pliant_files PRIVATE ${PLIANT_FILE_LIBRARIES})

add_library(pliant_core OBJECT ${PLIANT_CORE_SOURCES})
target_link_libraries(pliant_core PRIVATE pliant_settings Eigen3::Eigen METIS::metis hwy::hwy TBB::tbb
                      nanoflann::nanoflann GEOS::geos_c stb::stb)

if(PLIANT_HAS_CUDA)
  add_library(pliant_cuda OBJECT ${PLIANT_CUDA_SOURCES} kernels/cuda/cusparse_loader.cpp)
  target_compile_options(pliant_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${PLIANT_NVCC_OPTIONS}>")
  set_target_properties(pliant_cuda PROPERTIES CUDA_ARCHITECTURES "${PLIANT_CUDA_ARCHITECTURES}")
  target_link_libraries(pliant_cuda PRIVATE pliant_settings CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  add_library(pliant_cuda OBJECT kernels/cuda/absent.cpp)
  target_link_libraries(pliant_cuda PRIVATE pliant_settings)
endif()

add_library(pliant STATIC)
add_library(pliant::pliant ALIAS pliant)
target_include_directories(pliant PUBLIC include)
target_compile_features(pliant PUBLIC cxx_std_20)
target_link_libraries(pliant PRIVATE pliant_core pliant_files pliant_cuda)

pliant_sources(cli_sources host/cli/*.cpp host/batch/*.cpp host/checks/*.cpp host/examples/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cpp$")
add_custom_target(commit BYPRODUCTS commit.cpp
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${PROJECT_BINARY_DIR}/commit.cpp
                          -P ${PROJECT_SOURCE_DIR}/cmake/WriteCommit.cmake)
add_library(pliant_cli STATIC ${cli_sources} commit.cpp)
target_link_libraries(pliant_cli PUBLIC pliant_settings PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json xxHash::xxhash)

add_executable(pliant_command host/cli/main.cpp)
set_target_properties(pliant_command PROPERTIES OUTPUT_NAME pliant BUILD_RPATH "$ORIGIN/../lib")
# A bundle keeps its libraries there. Unlike RUNPATH, RPATH also serves the libraries' own dependencies.
target_link_options(pliant_command PRIVATE LINKER:--disable-new-dtags)
target_link_libraries(pliant_command PRIVATE pliant_cli pliant)
add_custom_target(commands DEPENDS pliant_command)

if(PLIANT_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(PLIANT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()

if(PLIANT_PYTHON)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
