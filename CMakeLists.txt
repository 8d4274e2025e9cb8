cmake_minimum_required(VERSION 3.25)
project(pliant VERSION 0.3.0 LANGUAGES CXX)

option(PLIANT_CUDA "Build the CUDA backend if the toolkit is present" ON)
option(PLIANT_COMMAND "Build the command (needs CLI11), which the tests and the Python package need too" ON)
option(PLIANT_TESTS "Build the tests, the emulator and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PLIANT_PYTHON "Build the Python package (needs nanobind)" OFF)
option(PLIANT_QUICK "Shorten a first build, which then suits this machine alone and has no tests" OFF)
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
# Only what include/pliant/ declares is visible.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Layers.cmake)

# What every file of the project is compiled with. Contraction is off, so that fused multiply-adds are where
# the source puts them, whatever the vector width.
add_library(pliant_settings INTERFACE)
target_include_directories(pliant_settings INTERFACE include kernels)
target_compile_definitions(pliant_settings INTERFACE PLIANT_VERSION="${PROJECT_VERSION}")
target_compile_options(pliant_settings INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -ffp-contract=off -fno-math-errno
                            -fno-semantic-interposition $<$<BOOL:${PLIANT_WERROR}>:-Werror>>)
target_link_libraries(pliant_settings INTERFACE fmt::fmt)

set_source_files_properties(kernels/cpu/columns.cpp PROPERTIES COMPILE_OPTIONS -fopenmp-simd SKIP_PRECOMPILE_HEADERS ON)
pliant_sources(kernel_sources kernels/cpu/*.cpp kernels/reference/*.cpp kernels/shared/*.cpp)
add_library(pliant_kernels OBJECT ${kernel_sources})
target_link_libraries(pliant_kernels PRIVATE pliant_settings Eigen3::Eigen hwy::hwy TBB::tbb)

set(json nlohmann_json::nlohmann_json)
set(text_libraries FastFloat::fast_float utf8cpp minizip::minizip)
set(format_libraries pugixml::pugixml stb::stb ZLIB::ZLIB draco::draco meshoptimizer::meshoptimizer)
set(file_libraries ${text_libraries} ${format_libraries})
pliant_layer(core LIBRARIES Eigen3::Eigen nanoflann::nanoflann)
pliant_layer(device USES core)
pliant_layer(linear USES device LIBRARIES Eigen3::Eigen METIS::metis)
pliant_layer(files USES core LIBRARIES ${json} ${text_libraries})
pliant_layer(mesh USES core LIBRARIES Eigen3::Eigen meshoptimizer::meshoptimizer)
pliant_layer(rig USES mesh)
pliant_layer(formats USES files rig LIBRARIES ${json} ${file_libraries})
pliant_layer(playback USES device rig)
pliant_layer(contact USES mesh)
pliant_layer(retarget USES contact device files rig LIBRARIES ${json})
pliant_layer(skin USES playback retarget LIBRARIES Eigen3::Eigen)
pliant_layer(io USES formats skin LIBRARIES ${json})
pliant_layer(preview USES io LIBRARIES GIF::GIF stb::stb)
pliant_layer(anatomy USES mesh)
pliant_layer(rigging USES anatomy linear retarget LIBRARIES ${json})
pliant_layer(pairing USES rigging LIBRARIES ${json} pugixml::pugixml yaml-cpp::yaml-cpp)
# All layers share the kernels' tables and the public options, so their parts for faces and feet are ruled out by name.
pliant_layer(rigidity USES io linear
             FORBIDS "(face|contact)_tables[.]hpp" "/(settle|contact)[.](hpp|cuh)" "contact/[a-z]" "(Face|Contact)Tables" FaceRules
                     is_face has_contact "(options_?|tables|target)[.](face|ground|contact|match_pose)[^a-z_]")
pliant_layer(character USES pairing rigidity LIBRARIES ${json})
pliant_layer(quality USES playback retarget)
pliant_layer(lattice USES io LIBRARIES ${json})
pliant_layer(creature USES preview LIBRARIES ${json} GEOS::geos_c)
pliant_layer(states USES io LIBRARIES ${json})
pliant_layer(morph USES character)
pliant_layer(scene USES lattice rigidity states LIBRARIES ${json})
pliant_layer(jobs USES creature morph quality scene LIBRARIES ${json} xxHash::xxhash)
pliant_layer(batch USES jobs LIBRARIES ${json} xxHash::xxhash)
add_custom_target(source_digest BYPRODUCTS source_digest.cpp
                  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${PROJECT_BINARY_DIR}/source_digest.cpp
                          -P ${PROJECT_SOURCE_DIR}/cmake/WriteDigest.cmake)
add_library(pliant_digest OBJECT ${PROJECT_BINARY_DIR}/source_digest.cpp)

# The library is linked from three parts, so that the tests can swap the readers or the CUDA backend for
# instrumented ones without compiling the rest again.
get_property(library_objects GLOBAL PROPERTY PLIANT_OBJECTS)
set(readers "/host/(files|formats|io|rig)/|_file[.]cpp|/rigidity/handles[.]cpp")
pliant_group(pliant_core EXCLUDE ${readers} OF pliant_kernels pliant_digest ${library_objects})
pliant_group(pliant_files INCLUDE ${readers} OF ${library_objects})
pliant_sources(PLIANT_FILE_SOURCES host/*/*.cpp host/*/*/*.cpp)
list(FILTER PLIANT_FILE_SOURCES INCLUDE REGEX ${readers})
list(FILTER PLIANT_FILE_SOURCES EXCLUDE REGEX "/host/(cli|studio)/")
set(PLIANT_FILE_LIBRARIES pliant_batch_headers pliant_settings ${json} ${file_libraries} yaml-cpp::yaml-cpp)

pliant_sources(PLIANT_CUDA_SOURCES kernels/cuda/*.cu kernels/cuda/*.cpp)
list(FILTER PLIANT_CUDA_SOURCES EXCLUDE REGEX "/(absent|cusparse_loader)\\.cpp$")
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

add_custom_target(commands)
if(PLIANT_COMMAND)
  pliant_layer(examples USES lattice)
  pliant_layer(checks USES examples creature morph states)
  pliant_layer(studio USES jobs LIBRARIES ${json} Boost::headers xxHash::xxhash)
  include(cmake/Page.cmake)
  pliant_layer(cli USES batch checks studio LIBRARIES ${json} CLI11::CLI11)
  add_custom_target(commit BYPRODUCTS commit.cpp
                    COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${PROJECT_BINARY_DIR}/commit.cpp
                            -P ${PROJECT_SOURCE_DIR}/cmake/WriteCommit.cmake)
  add_library(pliant_cli STATIC commit.cpp)
  target_link_libraries(pliant_cli PUBLIC pliant_settings pliant_cli_headers
                                   PRIVATE pliant_examples_objects pliant_checks_objects pliant_studio_objects
                                           pliant_cli_objects)

  add_executable(pliant_command host/cli/main.cpp)
  set_target_properties(pliant_command PROPERTIES OUTPUT_NAME pliant BUILD_RPATH "$ORIGIN/../lib")
  # A bundle keeps its libraries there. Unlike RUNPATH, RPATH also serves the libraries' own dependencies.
  target_link_options(pliant_command PRIVATE LINKER:--disable-new-dtags)
  target_link_libraries(pliant_command PRIVATE pliant_cli pliant)
  add_dependencies(commands pliant_command)
endif()

if(PLIANT_QUICK)
  include(cmake/Quick.cmake)
elseif(PROJECT_IS_TOP_LEVEL)
  pliant_check_layers()
  add_dependencies(commands pliant_layers)
endif()

if(PLIANT_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(PLIANT_TESTS AND PLIANT_COMMAND AND NOT PLIANT_QUICK)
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
