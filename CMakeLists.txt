cmake_minimum_required(VERSION 3.16)
project(weed_perception)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB messages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${messages}
  DEPENDENCIES builtin_interfaces sensor_msgs std_msgs)

# ament_python_install_package would collide with the message generator's own call to it.
ament_get_python_install_dir(site_packages)
set(python_package ${site_packages}/${PROJECT_NAME})
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION ${python_package} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config/ DESTINATION ${python_package}/config PATTERN __pycache__ EXCLUDE)
install(DIRECTORY msg/ DESTINATION ${python_package}/definitions PATTERN __pycache__ EXCLUDE)

install(DIRECTORY config launch firmware DESTINATION share/${PROJECT_NAME} PATTERN "__*" EXCLUDE)
foreach(node segmentation detection fractal sprayer_planner valve_driver as_applied_record
    species advisor recorder player)
  install(PROGRAMS resource/node DESTINATION lib/${PROJECT_NAME} RENAME ${node})
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
