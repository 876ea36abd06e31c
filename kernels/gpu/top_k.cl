// What the TopK kernels share: an unsigned key, which is larger for a better element.

#if IS_WIDE
typedef ulong Key;
#else
typedef uint Key;
#endif
#define KEY_BITS (8 * (int)sizeof(Key))
#define KEY_SIGN ((Key)1 << (KEY_BITS - 1))

Key key_of(x_type value, int largest) {
#if x_IS_REAL
#if IS_WIDE
  const Key bits = value == 0 ? 0 : as_ulong(value);
#else
  const Key bits = value == 0 ? 0 : as_uint(value);
#endif
  const Key key = value != value ? ~(Key)0 : bits & KEY_SIGN ? ~bits : bits | KEY_SIGN;
#else
  const Key key = (Key)value ^ (x_IS_SIGNED ? KEY_SIGN : 0);
#endif
  return largest ? key : ~key;
}

#define KEY(index) key_of(x_load(x_row + (index) * x_step), largest)
