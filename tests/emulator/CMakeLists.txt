find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(emulator_settings INTERFACE)
target_include_directories(emulator_settings INTERFACE ${PROJECT_SOURCE_DIR}/tests)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl_directories)
target_include_directories(emulator_settings SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${cccl_directories})
target_compile_definitions(emulator_settings INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_link_libraries(emulator_settings INTERFACE pliant_settings Boost::context)

set(emulator_sources cusparse.cpp fiber.cpp memory.cpp race.cpp runtime.cpp scheduler.cpp)
set(kernel_sources ${PLIANT_CUDA_SOURCES})
list(FILTER kernel_sources INCLUDE REGEX "\\.cu$")
list(FILTER PLIANT_CUDA_SOURCES EXCLUDE REGEX "\\.cu$")
# In this folder alone, the kernels are plain C++.
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)

add_library(emulator OBJECT ${emulator_sources} ${PLIANT_CUDA_SOURCES})
target_link_libraries(emulator PUBLIC emulator_settings)

add_library(emulated_kernels OBJECT ${kernel_sources})
target_link_libraries(emulated_kernels PUBLIC emulator_settings)

add_library(pliant_emulated STATIC)
target_link_libraries(pliant_emulated PUBLIC emulator_settings PRIVATE pliant_core pliant_files emulator emulated_kernels)

add_executable(pliant-emulated ${PROJECT_SOURCE_DIR}/host/cli/main.cpp)
target_link_libraries(pliant-emulated PRIVATE pliant_cli pliant_emulated)
add_dependencies(commands pliant-emulated)
