find_package(GTest REQUIRED CONFIG)
include(GoogleTest)
include(${PROJECT_SOURCE_DIR}/cmake/Together.cmake)

set(PLIANT_SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE .)
target_compile_definitions(test_settings INTERFACE PLIANT_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
target_link_libraries(test_settings INTERFACE pliant_settings pliant_cli_headers)

function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${program_SOURCES})
  target_compile_options(${name} PRIVATE -O1)
  target_link_libraries(${name} PRIVATE test_settings pliant_cli ${program_LIBRARIES} GTest::gmock_main)
  gtest_discover_tests(${name} TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

set(library pliant)
if(PLIANT_HAS_CUDA)
  add_subdirectory(emulator)
  set(library pliant_emulated)
  add_test_program(cuda_tests SOURCES checks/selftest_test.cpp device/cuda_frames_test.cpp
                   LIBRARIES pliant_emulated)
endif()

pliant_sources(solve_sources tests/core/*.cpp tests/linear/*.cpp tests/rig/*.cpp tests/retarget/*.cpp tests/mesh/*.cpp tests/rigidity/*.cpp tests/lattice/*.cpp
               tests/morph/*.cpp tests/creature/*.cpp tests/states/*.cpp tests/skin/*.cpp tests/jobs/*.cpp
               tests/device/stream_test.cpp)
add_test_program(solve_tests SOURCES ${solve_sources} LIBRARIES ${library} hwy::hwy TBB::tbb)

# Every test of the file layer runs on readers and writers built with sanitizers.
add_library(sanitized_files OBJECT ${PLIANT_FILE_SOURCES})
target_compile_options(sanitized_files PRIVATE ${PLIANT_SANITIZERS} -O0)
target_compile_definitions(sanitized_files PRIVATE _GLIBCXX_ASSERTIONS)
target_link_libraries(sanitized_files PRIVATE ${PLIANT_FILE_LIBRARIES})
pliant_sources(file_sources tests/io/*.cpp tests/fuzz/exercise.cpp)
add_test_program(file_tests SOURCES ${file_sources} LIBRARIES sanitized_files pliant_core pliant_cuda ${PLIANT_SANITIZERS})

foreach(target solve_tests file_tests sanitized_files)
  pliant_compile_together(${target})
  # GCC takes a unity source's files for headers, whose classes should not have members of private types.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endforeach()
# The library's own build gives the warnings.
target_compile_options(sanitized_files PRIVATE -w)
