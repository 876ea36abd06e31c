using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using Hunch;
using static Testing;

internal static class DeclarationTests
{
    private const BindingFlags Statics = BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic;
    private static readonly Type[] Types = typeof(Model).Assembly.GetTypes();
    private static readonly Type Native = Types.Single(type => type.Name == "Native");

    /// <summary>The C compiler then checks layouts.c against hunch.h.</summary>
    public static void WriteLayouts()
    {
        var lines = new List<string> { "#include <hunch/hunch.h>" };
        void Expect(string expression, long value) => lines.Add($"_Static_assert({expression} == {value}, \"in C#\");");
        foreach (Type type in Types.Where(type => type.IsValueType && type.Name.StartsWith("hunch_")))
        {
            Expect($"sizeof({type.Name})", Marshal.SizeOf(type));
            foreach (FieldInfo field in type.GetFields())
            {
                string name = System.Text.RegularExpressions.Regex.Replace(field.Name, @"_(\d)$", "[$1]");
                Expect($"offsetof({type.Name}, {name})", (long)Marshal.OffsetOf(type, field.Name));
            }
        }
        Check(lines.Count > 100);
        File.WriteAllLines("layouts.c", lines);
    }

    public static void EnumsHaveEveryConstant()
    {
        foreach ((Type type, string prefix) in new[]
        {
            (typeof(DataType), "TYPE"), (typeof(Backend), "BACKEND"), (typeof(DeviceKind), "DEVICE"),
            (typeof(LogLevel), "LOG"), (typeof(PixelFormat), "FORMAT"), (typeof(YuvEncoding), "YUV"),
            (typeof(TensorLayout), "LAYOUT"), (typeof(Channel), "CHANNEL"), (typeof(ColorEncoding), "SPACE"),
            (typeof(ImageFit), "FIT"),
        })
        {
            foreach (FieldInfo constant in Native.GetFields().Where(f => f.Name.StartsWith($"HUNCH_{prefix}_")))
            {
                Check(Enum.IsDefined(type, constant.GetValue(null)), $"{type} lacks {constant.Name}");
            }
        }
    }

    /// <summary>What IL2CPP and Mono's full AOT need of a function that native code calls.</summary>
    public static void CallbacksAreStaticAndMarked()
    {
        Delegate[] callbacks = Types.SelectMany(type => type.GetFields(Statics | BindingFlags.Instance))
            .Where(field => field.FieldType.IsDefined(typeof(UnmanagedFunctionPointerAttribute)))
            .Select(field => (Delegate)field.GetValue(null)).ToArray();
        Same(callbacks.Length, "5");
        foreach (Delegate callback in callbacks)
        {
            CustomAttributeData mark = callback.Method.CustomAttributes
                .Single(attribute => attribute.AttributeType.Name == "MonoPInvokeCallbackAttribute");
            Check(callback.Method.IsStatic && mark.ConstructorArguments[0].Value.Equals(callback.GetType()));
        }
    }
}
