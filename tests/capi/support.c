#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check(int passed, const char* what, const char* file, int line) {
  if (passed) return;
  (void)fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, what,
                hunch_last_error());
  exit(1);
}

int last_error_has(const char* cause) { return strstr(hunch_last_error(), cause) != NULL; }

/* A protocol buffer message. */
struct Message {
  size_t size;
  unsigned char bytes[512];
};

static void put_varint(struct Message* message, size_t value) {
  for (; value >= 128; value >>= 7) message->bytes[message->size++] = (unsigned char)(value | 128);
  message->bytes[message->size++] = (unsigned char)value;
}

static void put_bytes(struct Message* message, size_t field, const void* bytes, size_t size) {
  put_varint(message, field << 3 | 2);
  put_varint(message, size);
  memcpy(message->bytes + message->size, bytes, size);
  message->size += size;
}

static void put_text(struct Message* message, size_t field, const char* text) {
  put_bytes(message, field, text, strlen(text));
}

static void put_port(struct Message* graph, size_t field, const char* name) {
  struct Message port = {0};
  put_text(&port, 1, name);
  put_text(&port, 2, "\n\21\10\1\22\15\n\7\22\5batch\n\2\10\2"); /* float32 [batch, 2] */
  put_bytes(graph, field, port.bytes, port.size);
}

static void put_opset(struct Message* model, const char* domain, size_t version) {
  struct Message opset = {0};
  put_text(&opset, 1, domain);
  put_varint(&opset, 2 << 3);
  put_varint(&opset, version);
  put_bytes(model, 8, opset.bytes, opset.size);
}

hunch_model binary_model(const char* domain, const char* type) {
  static const char factor[] = "\n\6factor\25\0\0\100\100\240\1\1";
  struct Message node = {0}, graph = {0}, file = {2, {1 << 3, 8}};
  hunch_import_options options;
  hunch_model model;
  put_text(&node, 1, "x");
  put_text(&node, 1, "memory");
  put_text(&node, 2, "y");
  put_text(&node, 3, "only");
  put_text(&node, 4, type);
  put_opset(&file, "", 17);
  if (domain) {
    put_bytes(&node, 5, factor, sizeof factor - 1);
    put_text(&node, 7, domain);
    put_opset(&file, domain, 1);
  }
  put_bytes(&graph, 1, node.bytes, node.size);
  put_port(&graph, 11, "x");
  put_port(&graph, 11, "memory");
  put_port(&graph, 12, "y");
  put_bytes(&file, 7, graph.bytes, graph.size);
  OK(hunch_import_options_init(&options, sizeof options));
  options.stand_ins = domain != NULL;
  OK(hunch_model_import_memory(file.bytes, file.size, &options, &model));
  return model;
}

hunch_binding input_of(hunch_handle owner, const char* name) {
  hunch_binding binding;
  OK(hunch_find_input(owner, name, &binding));
  return binding;
}

hunch_binding output_of(hunch_handle owner, const char* name) {
  hunch_binding binding;
  OK(hunch_find_output(owner, name, &binding));
  return binding;
}

hunch_view rows_of(const float* data, int64_t rows) {
  return (hunch_view){HUNCH_TYPE_FLOAT32, 2, {rows, 2}, data};
}

int holds(const hunch_view* view, float first, float second) {
  const float* values = view->data;
  return view->type == HUNCH_TYPE_FLOAT32 && view->rank == 2 && view->shape[0] == 1 &&
         view->shape[1] == 2 && values[0] == first && values[1] == second;
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "--opencl") == 0) {
    test_devices();
    return 0;
  }
  CHECK(argc == 3);
  test_errors();
  test_runs(argv[1]);
  test_assets(argv[1]);
  test_defaults(argv[2]);
  test_falling_back();
  return 0;
}
