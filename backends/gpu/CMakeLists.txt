# What the backends of CUDA and HIP have in common.
target_sources(acceld_mapping PRIVATE mapping.cc memory.cc native.cc)
target_sources(acceld_backends PRIVATE device.cc event_stream.cc pins.cc survey.cc)
