# What the backends of CUDA and HIP have in common.
target_sources(acceld_mapping PRIVATE mapping.cc memory.cc native.cc)
target_sources(acceld_backends PRIVATE device.cc device_base.cc event_stream.cc survey.cc)
