using System.Runtime.InteropServices;
using Hunch;

using var context = new Context();
using Model model = Model.Import(args[0]);
using Worker worker = context.CreateWorker(model);
float[] observation = new float[153], state = new float[1], action = new float[11];
for (int i = 0; i < observation.Length; ++i) observation[i] = i / 256f;

Bench.compare_calls(args[0], args[1], count =>
{
    for (int i = 0; i < count; ++i)
    {
        worker.SetInput("obs", observation);
        worker.SetInput("state_ins", state);
        worker.Run();
        worker.GetOutput<float>("output").CopyTo(action);
    }
    return action[10];
});

internal static class Bench
{
    public delegate float Calls(int count);

    [DllImport("bench_calls")]
    public static extern void compare_calls(string path, string name, Calls calls);
}
