"""Teaches a drone to fly to a target, and exports the policy to policy.onnx."""

import torch
from torch import nn

TIME_STEP = 1 / 20  # seconds
THRUST = 4.0  # the acceleration of a full action; game.cpp has the same


def train() -> nn.Module:
    """Flies many drones at once, and follows the gradient of their distance from the target."""
    policy = nn.Sequential(
        nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2), nn.Tanh()
    )
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.003)
    for _ in range(300):
        to_target, velocity = 2 * torch.randn(64, 2), torch.randn(64, 2)
        loss = torch.zeros(())
        for _ in range(50):
            action = policy(torch.cat([to_target, velocity], dim=1))
            velocity = velocity + THRUST * TIME_STEP * action
            to_target = to_target - TIME_STEP * velocity
            loss = loss + to_target.norm(dim=1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return policy


def export(policy: nn.Module) -> None:
    program = torch.onnx.export(
        policy.eval(),
        (torch.zeros(2, 4),),  # an example input; only its shape and type matter
        input_names=["obs"],
        output_names=["action"],
        dynamic_shapes=({0: "batch"},),
    )
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the paths of your machine
    program.save("policy.onnx")


if __name__ == "__main__":
    torch.manual_seed(0)
    trained = train()
    export(trained)
    print("The action for [1, 0.5, 2, 0] is", trained(torch.tensor([1, 0.5, 2, 0])).tolist())
