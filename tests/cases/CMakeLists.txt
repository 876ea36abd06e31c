# `hunch verify` over the real models and ONNX's operator suite in HUNCH_TEST_DATA.
if(NOT TARGET hunch_cli)
  return()
endif()

# A list cannot pass through a command line whole.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "|" emulator)

# The script looks for the data and reads the exclusions, so neither needs a new configuration.
function(hunch_add_case_test name)
  add_test(NAME ${name} ${configurations}
           COMMAND "${CMAKE_COMMAND}" ${ARGN} -D "HUNCH=$<TARGET_FILE:hunch_cli>"
                   -D "EMULATOR=${emulator}" -P "${CMAKE_CURRENT_LIST_DIR}/cases.cmake")
  set_tests_properties(${name} PROPERTIES LABELS cases ENVIRONMENT ${dirty_memory}
                       SKIP_REGULAR_EXPRESSION "Skipped: the test data is absent")
endfunction()

get_filename_component(data "${HUNCH_TEST_DATA}" ABSOLUTE BASE_DIR "${PROJECT_SOURCE_DIR}")
set(models_source "${data}/models")
set(models_folder "${models_source}")
set(conformance_source "${data}/onnx-conformance.tar.xz")
set(conformance_folder "${CMAKE_CURRENT_BINARY_DIR}/conformance")

hunch_add_case_test(conformance_unpack -D ACTION=unpack -D "SOURCE=${conformance_source}"
                    -D "FOLDER=${conformance_folder}")
set_tests_properties(conformance_unpack PROPERTIES FIXTURES_SETUP conformance)

hunch_add_case_test(private_operators -D ACTION=refuse
                    -D "SOURCE=${data}/other-models/tiny_gpt2_contrib_ops.onnx")

foreach(suite IN ITEMS models conformance)
  foreach(backend IN ITEMS cpu reference)
    foreach(route IN ITEMS direct asset)
      set(name ${suite}_${backend}_${route})
      hunch_add_case_test(${name} -D ACTION=verify -D "SOURCE=${${suite}_source}"
                          -D "FOLDER=${${suite}_folder}" -D BACKEND=${backend} -D ROUTE=${route})
      if(suite STREQUAL "conformance")
        set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED conformance)
      endif()
    endforeach()
  endforeach()
endforeach()

# Faults that users of other runtimes have reported, of the kinds that Hunch covers.
foreach(case IN ITEMS loop_counter nearest_tie tflite_signature)
  foreach(way IN ITEMS cpu_direct cpu_asset reference_direct opencl_direct)
    string(REGEX MATCH "(.*)_(.*)" ignored ${way})
    hunch_add_case_test(${case}_${way} -D ACTION=verify -D "SOURCE=${data}/reported/${case}"
                        -D "FOLDER=${data}/reported/${case}" -D BACKEND=${CMAKE_MATCH_1}
                        -D ROUTE=${CMAKE_MATCH_2})
  endforeach()
  hunch_use_opencl(${case}_opencl_direct)
endforeach()

# Building every program of every case takes too long for CI, which runs a share of them. The rest
# runs under `ctest -C opencl`, as `./dev test-opencl` does.
hunch_add_case_test(share_opencl -D ACTION=verify -D "SOURCE=${conformance_source}"
                    -D "FOLDER=${conformance_folder}" -D "MODELS=${models_folder}"
                    -D BACKEND=opencl -D SHARE=ON)
set(configurations CONFIGURATIONS opencl)
foreach(suite IN ITEMS models conformance)
  hunch_add_case_test(${suite}_opencl -D ACTION=verify -D "SOURCE=${${suite}_source}"
                      -D "FOLDER=${${suite}_folder}" -D BACKEND=opencl)
endforeach()
set_tests_properties(share_opencl conformance_opencl PROPERTIES FIXTURES_REQUIRED conformance)
set_tests_properties(models_opencl conformance_opencl PROPERTIES TIMEOUT 7200)
hunch_use_opencl(share_opencl models_opencl conformance_opencl)
