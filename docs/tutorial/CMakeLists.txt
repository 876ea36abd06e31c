cmake_minimum_required(VERSION 3.22)
project(drone LANGUAGES CXX)

if(NOT TARGET hunch::runtime) # a larger project may have Hunch already
  find_package(hunch 0.1 REQUIRED COMPONENTS runtime)
endif()

add_executable(drone game.cpp)
target_link_libraries(drone PRIVATE hunch::runtime)
hunch_add_model(drone SOURCE policy.onnx)
