// A batch of products of `rows` x `depth` data and `depth` x `columns` weights, cut into blocks.
//
// With WINDOWED it is a convolution, whose batch is its groups. A row is then an output pixel, and
// the depth runs over the window's rows, its columns, and `inputs` channels.

// The first row and column of a work-group, and where its matrices begin.
typedef struct {
  int row, column;
  int data, weights, residual, out, channel;
} Block;

INLINE Block find_block(PARAMETERS, uint tall, uint wide) {
  const uint across = (columns + wide - 1) / wide;
  const uint down = (rows + tall - 1) / tall;
  const uint band = GROUP / across;
  const uint matrix = band / down;
  SPLIT_batch(matrix);
  Block block;
  block.row = (band - matrix * down) * tall;
  block.column = (GROUP - band * across) * wide;
  block.data = data_batch;
  block.weights = weights_batch;
  block.residual = residual_batch;
  block.out = out_batch;
  block.channel = channel_batch;
  return block;
}

typedef struct {
  int x, y, image;
} Place;

// Rows past the end repeat the last, so that loads need no test.
INLINE Place find_place(PARAMETERS, int row) {
  Place place;
  place.x = min(row, rows - 1);
  place.y = place.image = 0;
#if WINDOWED
  const uint line = (uint)place.x / (uint)out_width;
  place.x -= line * out_width;
  place.image = line / (uint)out_height;
  place.y = line - place.image * out_height;
#endif
  return place;
}

#if WINDOWED
#define OFFSET(name, place) \
  ((place).image * name##_image + (place).y * name##_y + (place).x * name##_x)
#else
#define OFFSET(name, place) ((place).x * name##_x)
#endif

// Where a row's data begin; with a window, its image and the window's corner.
typedef struct {
  int at, y, x;
} Source;

INLINE Source find_source(PARAMETERS, const Block* block, const Place* place) {
  Source source;
#if WINDOWED
  source.at = block->data + place->image * data_image;
  source.y = place->y * stride_y - pad_y;
  source.x = place->x * stride_x - pad_x;
#else
  source.at = block->data + place->x * data_x;
  source.y = source.x = 0;
#endif
  return source;
}

#define IS_INSIDE(y, x) (((uint)(y) < (uint)height) & ((uint)(x) < (uint)width))

INLINE void finish_at(PARAMETERS, const Block* block, const Place* place, int column,
                      const Channels* channels, Vector sum) {
  finish(ARGUMENTS, sum, channels,
         block->residual + OFFSET(residual, *place) + column * residual_step,
         block->out + OFFSET(out, *place) + column);
}
