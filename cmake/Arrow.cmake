# Defines robospool::arrow: an installed Arrow where there is one, else a private copy of the pyarrow wheel's.
#
# The copy has library names of our own. The dynamic loader therefore never mistakes it for the user's pyarrow, or
# the reverse, and the two keep separate registries of extension types whatever their versions and import order.

add_library(robospool_arrow INTERFACE)
add_library(robospool::arrow ALIAS robospool_arrow)

# Arrow's S3 and GCS clients are libraries of their own, loaded when a URL first needs one. {} is "s3" or "gcs".
function(name_arrow_plugins pattern)
  set_source_files_properties(src/base/remote/bucket.cpp PROPERTIES
    COMPILE_DEFINITIONS ROBOSPOOL_ARROW_PLUGIN="${pattern}")
endfunction()

find_package(Parquet 27 CONFIG QUIET)
if(Parquet_FOUND)
  name_arrow_plugins(libarrow_{}.so.${ARROW_SO_VERSION})
  target_link_libraries(robospool_arrow INTERFACE Arrow::arrow_shared Parquet::parquet_shared)
  return()
endif()

find_program(PATCHELF patchelf REQUIRED)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0])"
  OUTPUT_VARIABLE pyarrow_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(REAL_PATH ${pyarrow_dir} pyarrow_dir)
file(GLOB wheel_arrow RELATIVE ${pyarrow_dir} ${pyarrow_dir}/libarrow.so.*)
string(REPLACE "libarrow" "" so_suffix ${wheel_arrow})

name_arrow_plugins(librobospool_arrow_{}${so_suffix})
foreach(library parquet arrow arrow_s3 arrow_gcs)
  set(private_name librobospool_${library}${so_suffix})
  set(private_copy ${PACKAGE_DIR}/lib/${private_name})
  if(NOT EXISTS ${private_copy})
    file(MAKE_DIRECTORY ${PACKAGE_DIR}/lib)
    execute_process(
      COMMAND ${CMAKE_STRIP} -o ${private_copy}.new ${pyarrow_dir}/lib${library}${so_suffix} COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND ${PATCHELF} --set-soname ${private_name} ${private_copy}.new COMMAND_ERROR_IS_FATAL ANY)
    execute_process(
      COMMAND ${PATCHELF} --replace-needed ${wheel_arrow} librobospool_arrow${so_suffix} ${private_copy}.new
      COMMAND_ERROR_IS_FATAL ANY)
    file(RENAME ${private_copy}.new ${private_copy})
  endif()
  execute_process(
    COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/hide_c_symbols.py ${private_copy} COMMAND_ERROR_IS_FATAL ANY)
  if(NOT library MATCHES "^arrow_")
    target_link_libraries(robospool_arrow INTERFACE ${private_copy})
  endif()
  install(PROGRAMS ${private_copy} DESTINATION ${ENGINE_DESTINATION})
endforeach()
target_include_directories(robospool_arrow SYSTEM INTERFACE ${pyarrow_dir}/include)

file(GLOB_RECURSE arrow_notices ${pyarrow_dir}-*.dist-info/LICENSE.txt ${pyarrow_dir}-*.dist-info/NOTICE.txt)
install(FILES ${arrow_notices} DESTINATION ${ENGINE_DESTINATION}/arrow-licenses)
