#nullable enable
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Hunch.Interop
{
    /// <summary>Conversions of the C API's statuses, strings and times.</summary>
    internal static unsafe class Calls
    {
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public static void Check(int status)
        {
            if (status != Native.HUNCH_OK) throw LastError(status);
        }

        private static HunchException LastError(int status)
        {
            // The message begins with the name of the C function, which the caller never saw.
            string message = Text(Native.hunch_last_error());
            return new HunchException((ErrorCode)status, message.Substring(message.IndexOf(' ') + 1));
        }

        public static string Text(byte* utf8) => Marshal.PtrToStringUTF8((IntPtr)utf8) ?? "";

        public static string[] Texts(byte** utf8, int count)
        {
            var texts = new string[count];
            for (int i = 0; i < count; ++i) texts[i] = Text(utf8[i]);
            return texts;
        }

        /// <summary>With a zero at the end. Null stays null.</summary>
        public static byte[]? Utf8(string? text)
        {
            if (text == null) return null;
            if (text.IndexOf('\0') >= 0) throw Invalid("a name or path holds a zero character");
            return Encoding.UTF8.GetBytes(text + '\0');
        }

        public static HunchException Invalid(string message) =>
            new HunchException(ErrorCode.InvalidArgument, message);

        /// <summary>An option's value, or its default if it was not given.</summary>
        public static int Given(int field) => field != Native.HUNCH_NOT_GIVEN ? field : 0;
        public static float Given(float field, float otherwise) => field != Native.HUNCH_NOT_GIVEN ? field : otherwise;

        public static long Nanoseconds(double milliseconds)
        {
            if (double.IsNaN(milliseconds)) throw Invalid("the time is not a number");
            return (long)Math.Clamp(milliseconds * 1e6, 0, 1e18);
        }

        public static TimeSpan Duration(long nanoseconds) => new TimeSpan(nanoseconds / 100);

        /// <summary>
        /// For `fixed`. In Debian's Mono, a ReadOnlySpan's indexer and GetPinnableReference have
        /// other signatures than in .NET Standard.
        /// </summary>
        public static ref T First<T>(ReadOnlySpan<T> span) => ref MemoryMarshal.GetReference(span);

        public static nuint SizeOf<T>() where T : unmanaged => (nuint)sizeof(T);

        public static nuint BytesOf<T>(int count) where T : unmanaged => (nuint)count * SizeOf<T>();
    }

    /// <summary>Has IL2CPP and Mono compile a static method's native entry ahead of time.</summary>
    [AttributeUsage(AttributeTargets.Method)]
    internal sealed class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) => DelegateType = type;

        public Type DelegateType { get; }
    }
}
