# Fails if a layer calls code that it may not use. Include paths cannot show that, as every layer sees the public
# headers and the kernels'. LAYERS is a file that sets `layers`, and `objects_NAME` and `uses_NAME` for each.
cmake_minimum_required(VERSION 3.25)
include(${LAYERS})

foreach(layer ${layers})
  execute_process(COMMAND ${NM} --portability --extern-only ${objects_${layer}} OUTPUT_VARIABLE symbols
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "\n_ZNK?6pliant[^ ]* T" defined "${symbols}")
  string(REGEX MATCHALL "\n_ZNK?6pliant[^ ]* U" needs_${layer} "${symbols}")
  foreach(entry ${defined})
    string(REGEX REPLACE "\n(.*) T" "home\\1" key ${entry})
    set(${key} ${layer})
  endforeach()
endforeach()

foreach(layer ${layers})
  list(REMOVE_DUPLICATES needs_${layer})
  foreach(entry ${needs_${layer}})
    string(REGEX REPLACE "\n(.*) U" "\\1" symbol ${entry})
    set(home ${home${symbol}})
    # A backend's engines are had only through `Device`.
    if(symbol MATCHES "^_ZN6pliant7kernels(9reference|4cuda|3cpu[0-9]+[a-z_]*engine)")
      set(home device)
    endif()
    if(home AND NOT home STREQUAL layer AND NOT home IN_LIST uses_${layer})
      message(SEND_ERROR "host/${layer} may not use host/${home}, and calls ${symbol}")
    endif()
  endforeach()
endforeach()
