acceld_test(unit_test
  SOURCES plan_test.cc range_allocator_test.cc ring_test.cc schedule_test.cc text_test.cc
          tokens_test.cc verdict_test.cc
          ${PROJECT_SOURCE_DIR}/clientlib/src/range_allocator.cc
  LIBRARIES acceld_broker acceld_worker)
