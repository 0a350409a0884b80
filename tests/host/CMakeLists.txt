acceld_test(host_test SOURCES backend_test.cc kernels_test.cc machine_test.cc stream_test.cc
            LIBRARIES acceld_host)
