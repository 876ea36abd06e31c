// The game's images and OpenGL's textures. tests/texture checks the conversion's every option.
#include <algorithm>
#include <cstring>

#include "headless_gl.h"
#include "rig.h"

namespace hunch::test {
namespace {

constexpr int side = HeadlessGl::side;

/// Inverts an RGBA image of any size.
Net inverter() {
  Net net;
  net.output(net.add("Sub", {net.scalar(1), net.input("x", {1, 4, "h", "w"})}));
  return net;
}

PixelBytes pattern(int seed, size_t count = size_t{side} * side * 4) {
  PixelBytes bytes(count);
  for (size_t i = 0; i < count; ++i) bytes[i] = static_cast<uint8_t>(i * 37 + seed);
  return bytes;
}

PixelBytes inverted(PixelBytes bytes) {
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(255 - byte);
  return bytes;
}

opencl::Handle<cl_mem> make_image(const Rig& rig, PixelBytes bytes,
                                  cl_image_format format = {CL_RGBA, CL_UNORM_INT8}) {
  const cl_image_desc form{CL_MEM_OBJECT_IMAGE2D, side, side};
  return {Rig::real.clCreateImage(rig.device().context(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                  &format, &form, bytes.data(), nullptr),
          Rig::real.clReleaseMemObject};
}

constexpr size_t image_corner[3] = {};
constexpr size_t image_size[3] = {side, side, 1};

PixelBytes read_image(const Rig& rig, cl_mem image) {
  PixelBytes bytes = pattern(0);
  const DeviceMemory buffer = rig.device().allocate(bytes.size());
  Rig::real.clEnqueueCopyImageToBuffer(rig.device().queue(), image,
                                       static_cast<cl_mem>(buffer.get()), image_corner, image_size,
                                       0, 0, nullptr, nullptr);
  std::memcpy(bytes.data(), rig.read({buffer.get()}, bytes.size()).data(), bytes.size());
  return bytes;
}

// Not for Oclgrind, which takes what is copied out of an image for uninitialised.
TEST_CASE("image to image without leaving the device") {
  const Rig rig;
  Worker worker = rig.worker(inverter());
  const auto source = make_image(rig, pattern(1));
  const auto target = make_image(rig, pattern(2));
  unwrap(worker.bind_device_input("x", DeviceImage{source.get()}, {}));
  unwrap(worker.bind_device_output("0", DeviceImage{target.get()}, {}));
  unwrap(worker.prepare());
  CHECK(read_image(rig, target.get()) == pattern(2));
  Rig::calls = {};
  unwrap(worker.enqueue());
  unwrap(worker.finish());
  CHECK(Rig::calls.uploads + Rig::calls.read_backs + Rig::calls.builds + Rig::calls.buffers == 0);
  CHECK(read_image(rig, target.get()) == inverted(pattern(1)));

  // The binding holds, so the next run sees what was drawn since.
  Rig::real.clEnqueueCopyImage(rig.device().queue(), target.get(), source.get(), image_corner,
                               image_corner, image_size, 0, nullptr, nullptr);
  unwrap(worker.run());
  CHECK(read_image(rig, target.get()) == pattern(1));

  const auto words = make_image(rig, pattern(0, 1024), {CL_RGBA, CL_UNORM_INT16});
  check_failure(worker.bind_device_input("x", DeviceImage{words.get()}, {}), ErrorCode::unsupported,
                {"input 'x'", "should be 8-bit"});
}

TEST_CASE("buffers of pixels, with offsets, gaps and every kind of sample, give the CPU's results" *
          doctest::test_suite("small")) {
  const Rig rig;
  const Net net = inverter();
  const TextureOptions options{.width = 5,
                               .height = 3,
                               .flip_y = true,
                               .tensor_space = ColorSpace::linear,
                               .crop = {0.3f, 0.2f, 5, 4, 0.3f}};
  const size_t pitch = 112;
  for (const auto& [from, to] : {std::pair(PixelFormat::nv12, PixelFormat::rgba32f),
                                 {PixelFormat::yuy2, PixelFormat::rgba16f},
                                 {PixelFormat::rgb8, PixelFormat::bgra8}}) {
    const PixelBytes pixels = pattern(3, 16 + pitch * 9);
    PixelBytes expected(16 + pitch * side);
    const DeviceMemory source = rig.buffer(std::as_bytes(std::span(pixels)));
    const DeviceMemory target = rig.buffer(std::as_bytes(std::span(expected)));
    Worker worker = rig.worker(net);
    unwrap(worker.bind_device_input("x", {source.get(), side, side, from, pitch, 16}, options));
    unwrap(worker.bind_device_output("0", {target.get(), side, side, to, pitch, 16}, options));
    unwrap(worker.run());

    Worker on_cpu = net.worker();
    unwrap(on_cpu.set_input("x", ImageView{pixels.data() + 16, side, side, from, pitch}, options));
    unwrap(on_cpu.bind_output("0", {expected.data() + 16, side, side, to, pitch}, options));
    unwrap(on_cpu.run());
    const DataType sample = to == PixelFormat::rgba32f   ? DataType::float32
                            : to == PixelFormat::rgba16f ? DataType::float16
                                                         : DataType::uint8;
    const Shape count{static_cast<int64_t>(expected.size() / size_of(sample))};
    CHECK(difference({sample, count, rig.read({target.get()}, expected.size()).data()},
                     {sample, count, expected.data()}, {1e-3}) == "");
    check_failure(
        worker.bind_device_input("x", {source.get(), side, 10, from, pitch, 128}, options),
        ErrorCode::invalid_argument, {"input 'x'", "begins at 128"});
  }
}

/// Stands in for cl_khr_gl_sharing, which PoCL lacks: an image is its texture only while acquired.
void imitate_sharing(const Rig& rig) {
  static const Rig* owner;
  static std::map<cl_mem, uint32_t> textures;
  owner = &rig;
  rig.info().gl_sharing = true;
  rig.api().clCreateFromGLTexture = [](auto, auto, auto, auto, cl_GLuint texture, cl_int* status) {
    const auto image = make_image(*owner, pattern(99));
    textures[image.get()] = texture;
    *status = Rig::real.clRetainMemObject(image.get());
    return image.get();
  };
  rig.api().clEnqueueAcquireGLObjects = [](cl_command_queue queue, auto, const cl_mem* image,
                                           auto...) {
    const auto content = make_image(*owner, HeadlessGl::pixels(textures.at(*image)));
    return Rig::real.clEnqueueCopyImage(queue, content.get(), *image, image_corner, image_corner,
                                        image_size, 0, nullptr, nullptr);
  };
  rig.api().clEnqueueReleaseGLObjects = [](cl_command_queue queue, auto, const cl_mem* image,
                                           auto...) {
    const cl_int status = Rig::real.clFinish(queue);
    HeadlessGl::draw(textures.at(*image), read_image(*owner, *image));
    return status;
  };
}

TEST_CASE("device images and OpenGL textures keep the port's options under the call's") {
  const Rig rig;
  Net net = inverter();
  // Twice the colour goes in, so 1 - 2 c comes out, which these options take back to c.
  unwrap(net.model.set_input_texture("x", TextureOptions{.scale = 2}));
  unwrap(net.model.set_output_texture("0", TextureOptions{.scale = -2, .mean = {-1}}));
  Worker worker = rig.worker(net);
  const auto source = make_image(rig, pattern(1));
  const auto target = make_image(rig, pattern(2));
  unwrap(worker.bind_device_input("x", DeviceImage{source.get()}, {.flip_y = true}));
  unwrap(worker.bind_device_output("0", DeviceImage{target.get()}, {.flip_y = true}));
  unwrap(worker.run());
  CHECK(read_image(rig, target.get()) == pattern(1));

  if (!HeadlessGl::start()) return;
  const uint32_t shown = HeadlessGl::texture(pattern(2));
  GlTexture scene =
      unwrap(GlTexture::wrap(rig.context, HeadlessGl::load, HeadlessGl::texture(pattern(3))));
  GlTexture screen = unwrap(GlTexture::wrap(rig.context, HeadlessGl::load, shown));
  unwrap(scene.feed(worker, "x", {.flip_y = true}));
  unwrap(screen.receive(worker, "0", {.flip_y = true}));
  unwrap(worker.run());
  unwrap(screen.present());
  CHECK(HeadlessGl::pixels(shown) == pattern(3));
}

TEST_CASE("an OpenGL texture gives each worker its own frame, and must keep its format") {
  if (!HeadlessGl::start()) return;
  const uint32_t scene = HeadlessGl::texture(pattern(1));
  const Context context;
  std::array<Worker, 2> workers{inverter().worker({}, context), inverter().worker({}, context)};
  {
    GlTexture source = unwrap(GlTexture::wrap(context, HeadlessGl::load, scene));
    unwrap(source.feed(workers[0], "x"));
    HeadlessGl::draw(scene, pattern(2));
    unwrap(source.feed(workers[1], "x"));
    constexpr int rgba16f = 0x881A;
    HeadlessGl::draw(scene, pattern(2), rgba16f);
    check_failure(source.feed(workers[1], "x"), ErrorCode::invalid_state, {"wrap it again"});
  }
  for (int seed = 1; Worker & worker : workers) {
    PixelBytes result = pattern(0);
    unwrap(worker.bind_output("0", MutableImageView{result.data(), side, side}));
    unwrap(worker.run());
    CHECK(result == inverted(pattern(seed++)));
  }
}

TEST_CASE("OpenGL textures go in and come out, copied or shared") {
  if (!HeadlessGl::start()) {
    REQUIRE_MESSAGE(environment_variable("CI") != "true", "EGL gave no OpenGL context");
    return;
  }
  for (const auto& [backend, shared] : {std::pair(Backend::cpu, false),
                                        {Backend::opencl, false},
                                        {Backend::opencl, true},
                                        {Backend::cpu, true}}) {
    const Rig rig({.share_with_opengl = true});
    rig.info().gl_sharing = false;
    if (shared) imitate_sharing(rig);
    const uint32_t scene = HeadlessGl::texture(pattern(1));
    const uint32_t shown = HeadlessGl::texture(pattern(2));
    GlTexture source = unwrap(GlTexture::wrap(rig.context, HeadlessGl::load, scene));
    GlTexture target = unwrap(GlTexture::wrap(rig.context, HeadlessGl::load, shown));
    CHECK(source.shared() == shared);
    check_failure(target.present(), ErrorCode::invalid_state, {"receives no output"});
    Worker worker = inverter().worker({.backend = backend}, rig.context);
    unwrap(target.receive(worker, "0", {}));
    for (int frame = 3; frame < 6; ++frame) {
      HeadlessGl::draw(scene, pattern(frame));
      if (frame == 4) unwrap(source.capture());
      unwrap(source.feed(worker, "x", {}));
      unwrap(worker.schedule());
      HeadlessGl::draw(scene, pattern(0));
      check_failure(source.feed(worker, "x", {}), ErrorCode::invalid_state, {"under way"});
      unwrap(worker.finish());
      unwrap(target.present());
      CHECK(HeadlessGl::pixels(shown) == inverted(pattern(frame)));
    }
    if (shared) continue;

    // The game's own settings neither matter nor change.
    constexpr unsigned unpack_row_length = 0x0CF2;
    constexpr unsigned texture_binding = 0x8069;
    HeadlessGl::draw(shown, pattern(0));
    HeadlessGl::draw(scene, pattern(0));
    HeadlessGl::call("glPixelStorei", unpack_row_length, 50);
    unwrap(target.present());
    int row_length = 0;
    int bound = 0;
    HeadlessGl::call("glGetIntegerv", unpack_row_length, &row_length);
    HeadlessGl::call("glGetIntegerv", texture_binding, &bound);
    HeadlessGl::call("glPixelStorei", unpack_row_length, 0);
    CHECK(row_length == 50);
    CHECK(bound == static_cast<int>(scene));
    CHECK(HeadlessGl::pixels(shown) == inverted(pattern(5)));
  }
  check_failure(GlTexture::wrap(Context(), HeadlessGl::load, 12345), ErrorCode::invalid_argument,
                {"12345 is no 2-D texture"});
  check_failure(
      GlTexture::wrap(Context(), HeadlessGl::load, HeadlessGl::texture(pattern(0), 0x805B)),
      ErrorCode::unsupported, {"0x805b"});
}

}  // namespace
}  // namespace hunch::test
