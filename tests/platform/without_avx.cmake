# Real models on an emulated x86-64 processor that has nothing after SSE3.
cmake_minimum_required(VERSION 3.22)
include("${CMAKE_CURRENT_LIST_DIR}/../support/script.cmake")
need_program(qemu-x86_64)
if(NOT EXISTS "${MODELS}")
  skip("${MODELS} does not exist")
endif()

# Emulated arithmetic is slow, so these are light ones of each kind.
set(cases godot_rl_robot_fps mujoco_g1_walk mlagents_hallway_lstm mlagents_visual_food mnist_cntk
          silero_vad facemesh_barracuda)
list(TRANSFORM cases PREPEND "${MODELS}/")
unset(ENV{HUNCH_CPU_TARGET})
run(qemu-x86_64 -cpu qemu64 "${HUNCH}" verify ${cases} --threads 2)
