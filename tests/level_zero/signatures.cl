// Kernels with every kind of parameter. They are read, and never run.

typedef struct {
  uchar tag;
  ulong value;
  ushort tail;
} Padded;

typedef struct __attribute__((packed)) {
  uchar tag;
  ulong value;
} Packed;

typedef struct {
  Padded rows[3];
  float3 corner;
} Nested;

kernel void values(char a, float3 b, ulong2 c, Padded d, Packed e, Nested f) {}

kernel void pointers(global int* a, local int* scratch, constant float* b) {}

kernel void two_locals(local int* a, local int* b) {}

kernel void picture(read_only image2d_t image) {}
