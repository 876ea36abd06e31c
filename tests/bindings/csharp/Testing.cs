using System;
using System.Collections;
using System.Linq;
using System.Reflection;
using Hunch;

/// <summary>Runs every public static method of the classes that are named *Tests.</summary>
internal static class Testing
{
    public static readonly Context Shared = new Context(new ContextOptions { Threads = 2 });
    public static readonly Model Sum = Model.Load("sum.hunch");

    private static int Main()
    {
        int passed = 0, failed = 0;
        foreach (MethodInfo test in typeof(Testing).Assembly.GetTypes().Where(t => t.Name.EndsWith("Tests"))
            .SelectMany(t => t.GetMethods(BindingFlags.Public | BindingFlags.Static)))
        {
            try
            {
                test.Invoke(null, null);
                ++passed;
            }
            catch (TargetInvocationException failure)
            {
                Console.WriteLine($"{test.Name}: {failure.InnerException}");
                ++failed;
            }
        }
        Console.WriteLine($"{passed} passed, {failed} failed");
        return passed > 0 && failed == 0 ? 0 : 1;
    }

    /// <summary>Adds 1 and 2 to its memory in each run.</summary>
    public static Worker Accumulator(WorkerOptions options = null)
    {
        Worker worker = Shared.CreateWorker(Sum, options);
        using var zeros = new Tensor<float>(new Shape(1, 2));
        worker.FeedBack("y", "memory", zeros);
        worker.SetInput("x", new[] { 1f, 2f });
        return worker;
    }

    /// <summary>Its runs fail if the index is past 2.</summary>
    public static Worker Picker(long index)
    {
        using Model model = Model.Load("picker.hunch");
        Worker worker = Shared.CreateWorker(model);
        worker.SetInput<Float16>("values", new[] { default, new Float16 { Bits = 0x3c00 }, default });
        worker.SetInput<long>("index", new[] { index });
        return worker;
    }

    public static byte[] Picture(int width, int height) =>
        Enumerable.Range(1, width * height * 4).Select(i => (byte)(i % 4 == 0 ? 255 : i * 7)).ToArray();

    public static void Check(bool passed, string what = "a check failed")
    {
        if (!passed) throw new Exception(what);
    }

    public static void Same(object found, string expected) =>
        Check(Show(found) == expected, $"expected {expected}, found {Show(found)}");

    public static T Throws<T>(string cause, Action body) where T : Exception
    {
        try
        {
            body();
        }
        catch (T error) when (error.Message.Contains(cause))
        {
            return error;
        }
        throw new Exception($"expected a {typeof(T).Name} with '{cause}'");
    }

    public static ErrorCode Fails(string cause, Action body) => Throws<HunchException>(cause, body).Code;

    private static string Show(object value) => value switch
    {
        TensorView<float> view => Show(view.ToArray()),
        string text => text,
        IEnumerable items => string.Join(" ", items.Cast<object>().Select(Show)),
        _ => FormattableString.Invariant($"{value}"),
    };
}
