# Sets PLIANT_HAS_CUDA, and the options that nvcc needs.

# Code for one architecture also runs on the later ones of its major version. The entry without "-real" ships
# its PTX too, which the driver compiles for any later GPU that has no code: sm_110, and those to come.
set(PLIANT_CUDA_ARCHITECTURES "75-real;80-real;90-real;100;120-real" CACHE STRING "GPU architectures to compile for")

if(PLIANT_QUICK)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE present ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+[.][0-9]" present "${present}")
  string(REPLACE "." "" present "${present}")
  list(FILTER present INCLUDE REGEX "^(75|[89].|1..)$")  # what Toolkit 13 compiles for
  list(REMOVE_DUPLICATES present)
  set(PLIANT_CUDA_ARCHITECTURES "${present}")
endif()

set(PLIANT_HAS_CUDA OFF)
if(PLIANT_QUICK AND NOT PLIANT_CUDA_ARCHITECTURES)
  message(STATUS "No GPU here: this quick build leaves out the cuda backend, which ./dev build adds")
elseif(PLIANT_CUDA)
  find_package(CUDAToolkit 13 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(PLIANT_HAS_CUDA ON)
  else()
    message(STATUS "No CUDA Toolkit 13: building without the cuda backend")
  endif()
endif()

if(PLIANT_HAS_CUDA)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  set(CMAKE_CUDA_ARCHITECTURES ${PLIANT_CUDA_ARCHITECTURES})
  # CMake 3.25 does not know nvcc's C++20, so the standard is passed as an option.
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CUDA_FLAGS_RELEASE "-O2 -DNDEBUG")
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  enable_language(CUDA)
  set(CMAKE_CUDA17_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA17_EXTENSION_COMPILE_OPTION -std=c++20)

  # nvcc only warns when device code calls a host function, and then drops the kernel's body; so every warning
  # is an error. So are spills and any other use of local memory. Every kernel ships once for each architecture,
  # so they are packed for size.
  set(PLIANT_NVCC_OPTIONS --expt-relaxed-constexpr --fmad=false --Werror=all-warnings --compress-mode=size
                          -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
endif()
