find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(emulator_settings INTERFACE)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl_directories)
target_include_directories(emulator_settings INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(emulator_settings SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${cccl_directories})
target_compile_definitions(emulator_settings INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_link_libraries(emulator_settings INTERFACE pliant_settings Boost::context ${CMAKE_DL_LIBS})

set(kernel_sources ${PLIANT_CUDA_SOURCES})
set(host_sources ${PLIANT_CUDA_SOURCES} cusparse.cpp faults.cpp fiber.cpp memory.cpp race.cpp runtime.cpp scheduler.cpp
                 thrust.cpp)
list(FILTER kernel_sources INCLUDE REGEX "\\.cu$")
list(FILTER host_sources EXCLUDE REGEX "\\.cu$")
# In this folder alone, the kernels are plain C++.
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)

function(add_objects name sources)
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PUBLIC emulator_settings PRIVATE test_settings)
  target_compile_options(${name} PRIVATE ${ARGN})
endfunction()

add_objects(emulator "${host_sources}")
add_objects(emulated_kernels "${kernel_sources}")
add_library(pliant_emulated STATIC)
target_link_libraries(pliant_emulated PUBLIC emulator_settings PRIVATE pliant_core pliant_files emulator emulated_kernels)

add_executable(pliant-emulated ${PROJECT_SOURCE_DIR}/host/cli/main.cpp)
target_link_libraries(pliant-emulated PRIVATE pliant_cli pliant_emulated)
add_dependencies(commands pliant-emulated)

# The same tests three ways. The race check takes the compiler's thread instrumentation, but not its runtime.
add_objects(cuda_backend_tests backend_test.cpp -O1)
add_objects(planted_bugs planted_bugs_test.cpp -O1)
add_objects(race_kernels "${kernel_sources};planted_bugs_test.cpp" -O1 -fsanitize=thread)
add_objects(sanitized_kernels "${kernel_sources};planted_bugs_test.cpp;fiber.cpp;memory.cpp" ${PLIANT_SANITIZERS} -O1)
set(unsanitized "$<FILTER:$<TARGET_OBJECTS:emulator>,EXCLUDE,dir/[./]*(fiber|memory)\\.cpp>")

# It includes a header of kernels, and launches only some of them.
set_source_files_properties(relaxation_test.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused-function)
add_test_program(emulator_plain SOURCES failures_test.cpp relaxation_test.cpp
                 LIBRARIES cuda_backend_tests planted_bugs pliant_emulated)
add_test_program(emulator_race LIBRARIES cuda_backend_tests race_kernels emulator pliant_core pliant_files)
add_test_program(emulator_sanitized SOURCES ${unsanitized}
                 LIBRARIES cuda_backend_tests sanitized_kernels pliant_core pliant_files ${PLIANT_SANITIZERS})
