find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

pliant_sources(binding_sources python/bindings/*.cpp)
list(FILTER binding_sources EXCLUDE REGEX "/module\\.cpp$")
add_library(pliant_bindings OBJECT ${binding_sources})
set_target_properties(pliant_bindings PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(pliant_bindings PUBLIC bindings)

# Puts a module into a package folder of the build tree, beside links to the Python sources.
function(add_package target folder sources libraries)
  nanobind_add_module(${target} NB_SUPPRESS_WARNINGS NB_DOMAIN pliant ${ARGN} ${sources})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${folder}/pliant)
  target_link_libraries(${target} PRIVATE ${libraries})
  # Other packages have their own CUDA runtime, which ours must not meet.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--disable-new-dtags)
  pliant_sources(modules python/pliant/*.py python/pliant/*.pyi)
  file(MAKE_DIRECTORY ${folder}/pliant)
  # A module that has been removed must not leave its link behind.
  file(GLOB stale ${folder}/pliant/*.py)
  file(REMOVE ${folder}/pliant/__init__.py ${stale})
  foreach(module ${modules})
    cmake_path(GET module FILENAME name)
    file(CREATE_LINK ${module} ${folder}/pliant/${name} SYMBOLIC)
  endforeach()
endfunction()

add_package(pliant_module ${PROJECT_BINARY_DIR}/package bindings/module.cpp "pliant_bindings;pliant_cli;pliant")
target_link_libraries(pliant_bindings PRIVATE pliant_settings pliant_cli_headers nanobind-static)
target_compile_definitions(pliant_bindings PRIVATE NB_DOMAIN=pliant)
if(TARGET pliant_emulated)
  # The emulator finds kernels by their symbols.
  add_package(pliant_emulated_module ${PROJECT_BINARY_DIR}/emulated-package
              ${PROJECT_SOURCE_DIR}/tests/emulator/python_module.cpp "pliant_bindings;pliant_cli;pliant_emulated" NOSTRIP)
endif()

# For `./dev gpu-check`, whose folder has to load in another machine's Python. In nanobind's split mode a module
# uses only the stable ABI, and the small package nanobind-backend has the rest for each version of Python.
add_package(pliant_portable_module ${PROJECT_BINARY_DIR}/portable-package "${binding_sources};bindings/module.cpp"
            "pliant_settings;pliant_cli;pliant" BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11)
set_target_properties(pliant_portable_module PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF
                                                        BUILD_RPATH "$ORIGIN/../../lib")

if(SKBUILD)
  set_target_properties(pliant_module PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS pliant_module DESTINATION pliant)
  install(FILES ${nanobind_DIR}/../../nanobind-${nanobind_VERSION}.dist-info/LICENSE DESTINATION pliant/notices
          RENAME nanobind OPTIONAL)
  # The C++ runtime is the system's, since every other package in the process has to share it.
  install(CODE "execute_process(COMMAND [[${PROJECT_SOURCE_DIR}/tools/carry_libraries]] [[$<TARGET_FILE:pliant_module>]]
                                        \"\${CMAKE_INSTALL_PREFIX}/pliant\" [[stdc..|gcc_s]] COMMAND_ERROR_IS_FATAL ANY)")
endif()
