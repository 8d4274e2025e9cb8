find_package(benchmark REQUIRED)
find_package(tinyobjloader REQUIRED)

add_executable(read_obj_benchmark read_obj.cpp)
target_include_directories(read_obj_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(read_obj_benchmark PRIVATE pliant_cli pliant benchmark::benchmark_main tinyobjloader::tinyobjloader)
