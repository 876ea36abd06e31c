#nullable enable
using System;
using System.Collections.Generic;
using System.IO;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using System.Text;
using Hunch.Interop;
using static Hunch.Interop.Calls;
using static Hunch.Interop.Native;

namespace Hunch
{
    /// <summary>For <see cref="Model.Import(string, ImportOptions)"/>.</summary>
    public sealed class ImportOptions
    {
        /// <summary>Where a model that is imported from memory has its external weights.</summary>
        public string? WeightsFolder { get; set; }

        /// <summary>
        /// The JSON of an .import.json file, in place of the one beside the model's file. It implies
        /// Optimize.
        /// </summary>
        public string? Settings { get; set; }

        /// <summary>Which of a TFLite model's signatures to take.</summary>
        public string? Signature { get; set; }

        /// <summary>Optimise now, which suits a model that is to be saved.</summary>
        public bool Optimize { get; set; }

        /// <summary>Null: the defaults.</summary>
        public Limits? Limits { get; set; }
    }

    /// <summary>A network. Any number of threads may use it; workers do not need it to live on.</summary>
    public sealed unsafe class Model : PortOwner
    {
        private Model(ulong handle) : base(handle) { }

        /// <summary>Reads a .hunch asset. A mapped file must stay unchanged while it is in use.</summary>
        public static Model Load(string path, bool map = false, Limits? limits = null)
        {
            hunch_limits bounds = Limits.ToNative(limits);
            hunch_load_options options = LoadOptions(&bounds);
            options.in_place = map ? 1 : 0;
            ulong model;
            fixed (byte* name = Utf8(path)) Check(hunch_model_load(name, &options, &model));
            return new Model(model);
        }

        /// <summary>Copies a .hunch asset.</summary>
        public static Model Load(ReadOnlySpan<byte> asset, Limits? limits = null)
        {
            hunch_limits bounds = Limits.ToNative(limits);
            hunch_load_options options = LoadOptions(&bounds);
            ulong model;
            fixed (byte* data = &First(asset))
            {
                Check(hunch_model_load_memory(data, (nuint)asset.Length, &options, &model));
            }
            return new Model(model);
        }

        /// <summary>Reads a .hunch asset of that length, or with 0 up to the stream's end.</summary>
        public static Model Load(Stream stream, long length = 0, Limits? limits = null)
        {
            if (length < 0) throw Invalid($"the length is {length}");
            var reader = new Reader(stream ?? throw new ArgumentNullException(nameof(stream)));
            hunch_limits bounds = Limits.ToNative(limits);
            hunch_load_options options = LoadOptions(&bounds);
            GCHandle user = GCHandle.Alloc(reader);
            ulong model;
            int status = hunch_model_load_reader(
                Marshal.GetFunctionPointerForDelegate(Reader.Callback), (void*)(IntPtr)user,
                (ulong)length, &options, &model);
            user.Free();
            reader.Failure?.Throw();
            Check(status);
            return new Model(model);
        }

        /// <summary>Reads an ONNX, TFLite or .hunch file, with the import settings beside it.</summary>
        public static Model Import(string path, ImportOptions? options = null) =>
            Import(path ?? throw new ArgumentNullException(nameof(path)), default, options);

        /// <summary>The same from memory, which is not kept.</summary>
        public static Model Import(ReadOnlySpan<byte> file, ImportOptions? options = null) =>
            Import(null, file, options);

        /// <summary>
        /// The other files that importing a path reads or looks for, relative to its folder: its
        /// settings and its external weights.
        /// </summary>
        public static string[] ListImportFiles(string path, Limits? limits = null)
        {
            hunch_limits bounds = Limits.ToNative(limits);
            fixed (byte* name = Utf8(path))
            {
                nuint size;
                Check(hunch_list_import_files(name, &bounds, null, 0, &size));
                var names = new byte[size];
                fixed (byte* data = names) Check(hunch_list_import_files(name, &bounds, data, size, &size));
                return Encoding.UTF8.GetString(names).Split(new[] { '\0' }, StringSplitOptions.RemoveEmptyEntries);
            }
        }

        /// <summary>Free text that the model carries, such as its licence.</summary>
        public IReadOnlyDictionary<string, string> GetMetadata()
        {
            using var self = Handle.Use();
            var metadata = new Dictionary<string, string>();
            nuint count;
            Check(hunch_model_count_metadata(self, &count));
            for (nuint i = 0; i < count; ++i)
            {
                byte* key, value;
                Check(hunch_model_get_metadata(self, i, &key, &value));
                metadata[Text(key)] = Text(value);
            }
            return metadata;
        }

        /// <summary>Writes a .hunch asset. On failure the old file is whole.</summary>
        public void Save(string path)
        {
            using var self = Handle.Use();
            fixed (byte* name = Utf8(path)) Check(hunch_model_save(self, name));
        }

        /// <summary>The bytes of a .hunch asset.</summary>
        public byte[] ToBytes()
        {
            using var self = Handle.Use();
            nuint size;
            Check(hunch_model_save_memory(self, null, 0, &size));
            var asset = new byte[size];
            fixed (byte* data = asset) Check(hunch_model_save_memory(self, data, size, &size));
            return asset;
        }

        internal static hunch_load_options LoadOptions(hunch_limits* limits)
        {
            hunch_load_options options;
            Check(hunch_load_options_init(&options, SizeOf<hunch_load_options>()));
            options.limits = limits;
            return options;
        }

        private static Model Import(string? path, ReadOnlySpan<byte> file, ImportOptions? given)
        {
            hunch_import_options options;
            Check(hunch_import_options_init(&options, SizeOf<hunch_import_options>()));
            hunch_limits limits = Limits.ToNative(given?.Limits);
            options.limits = &limits;
            ulong model;
            fixed (byte* name = Utf8(path), data = &First(file), folder = Utf8(given?.WeightsFolder),
                settings = Utf8(given?.Settings), signature = Utf8(given?.Signature))
            {
                options.weights_folder = folder;
                options.settings = settings;
                options.signature = signature;
                options.optimize = given?.Optimize == true ? 1 : 0;
                Check(path != null
                    ? hunch_model_import(name, &options, &model)
                    : hunch_model_import_memory(data, (nuint)file.Length, &options, &model));
            }
            return new Model(model);
        }

        private sealed class Reader
        {
            public static readonly hunch_read Callback = Read;
            private readonly Stream stream;

            public Reader(Stream stream) => this.stream = stream;

            public ExceptionDispatchInfo? Failure { get; private set; }

            [MonoPInvokeCallback(typeof(hunch_read))]
            private static long Read(void* buffer, nuint bytes, void* user)
            {
                var reader = (Reader)GCHandle.FromIntPtr((IntPtr)user).Target!;
                try
                {
                    // A stream that lacks a Read for spans borrows an array as long as the span.
                    return reader.stream.Read(new Span<byte>(buffer, (int)Math.Min(bytes, 1ul << 20)));
                }
                catch (Exception exception)
                {
                    reader.Failure = ExceptionDispatchInfo.Capture(exception);
                    return -1;
                }
            }
        }
    }

    /// <summary>A model optimised for one back end. Its workers share its packed weights.</summary>
    public sealed class CompiledModel : PortOwner
    {
        internal CompiledModel(ulong handle) : base(handle) { }
    }
}
