// Draws a ring, and asks a network which rune that is.
using System;
using Hunch;

var ink = new float[32 * 32];
for (int i = 0; i < ink.Length; ++i)
{
    int x = i % 32 - 16, y = i / 32 - 16;
    ink[i] = x * x + y * y is > 130 and < 180 ? 1 : 0;
}

using var context = new Context();
using Model model = Model.Load("runes.hunch");
using Worker worker = context.CreateWorker(model);
worker.Prepare(); // no frame makes garbage after this

worker.SetInput("ink", ink);
worker.Schedule();
while (!worker.Step(milliseconds: 2)) { } // a game takes one step in each frame
TensorView<float> odds = worker.GetOutput<float>("spell");

int best = 0;
for (int i = 1; i < odds.Length; ++i) best = odds[i] > odds[best] ? i : best;
Console.WriteLine($"{worker.Outputs[0].Labels[best]}, {100 * odds[best]:F0}%");
