"""Policies that sample their actions, and crowds of agents with a memory."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .parts import Network, Residual, conv, mlp, normal


def sample(logits: Tensor) -> Tensor:
    return torch.multinomial(logits.softmax(-1), 1)


class GaussianPolicy(nn.Module):
    """PPO's for a walker: normalised observations, and noise of a learnt size."""

    def __init__(self, observations: int, actions: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.randn(observations))
        self.register_buffer("variance", torch.rand(observations) + 0.5)
        self.net = mlp(observations, 512, 256, 128, actions, activation=nn.ELU)
        self.log_std = nn.Parameter(torch.zeros(actions))

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        mean = self.net(((observation - self.mean) / self.variance.sqrt()).clamp(-5, 5))
        # As rsl_rl broadcasts it. Without the zeros, OpenVINO 2026.5 crashes while it compiles.
        spread = mean * 0 + self.log_std.exp()
        return mean, mean + torch.randn_like(mean) * spread


class SquashedPolicy(nn.Module):
    """SAC's, which gives the action's log-probability too."""

    def __init__(self, observations: int, actions: int) -> None:
        super().__init__()
        self.net = mlp(observations, 256, 256, 2 * actions)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mean, log_std = self.net(observation).chunk(2, -1)
        noise, log_std = torch.randn_like(mean), log_std.clamp(-20, 2)
        action = (mean + log_std.exp() * noise).tanh()
        log_density = -0.5 * noise**2 - log_std - (1 - action**2 + 1e-6).log()
        return mean, action, log_density.sum(-1)


class BranchedPolicy(nn.Module):
    """Several discrete choices at once, of which the game forbids some."""

    def __init__(self, observations: int, branches: list[int]) -> None:
        super().__init__()
        self.branches = branches
        self.net = mlp(observations, 128, 128, sum(branches), activation=nn.SiLU)

    def forward(self, observation: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.net(observation).masked_fill(allowed < -1, -1e4).split(self.branches, 1)
        best = torch.stack([branch.argmax(1) for branch in logits], 1)
        return best, torch.cat([sample(branch) for branch in logits], 1)


class AtariPolicy(nn.Module):
    """DQN's convolutions on four frames of bytes, sampled with Gumbel noise."""

    def __init__(self) -> None:
        super().__init__()
        self.net = nn.Sequential()
        for layer in (4, 32, 8, 4), (32, 64, 4, 2), (64, 64, 3, 1):
            self.net.extend([nn.Conv2d(*layer), nn.ReLU()])
        self.net.extend([nn.Flatten(), mlp(3136, 512, 18)])

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.net(frames.float() / 255)
        return logits, (logits - (-torch.rand_like(logits).log()).log()).argmax(1)


class ImpalaPolicy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = nn.Sequential()
        for inputs, width in (3, 16), (16, 32), (32, 32):
            self.net.extend([conv(inputs, width), nn.MaxPool2d(3, 2, 1)])
            for _ in range(2):
                self.net.append(
                    Residual(nn.ReLU(), conv(width, width), nn.ReLU(), conv(width, width))
                )
        self.net.extend([nn.ReLU(), nn.Flatten(), mlp(2048, 256, 15)])

    def forward(self, screen: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.net(screen.permute(0, 3, 1, 2))
        return logits, sample(logits)


class GruCrowd(nn.Module):
    """One step for each agent, which also hears the mean of the others' states."""

    def __init__(self, observations: int, hidden: int, actions: int) -> None:
        super().__init__()
        self.encoder, self.message = nn.Linear(observations, hidden), nn.Linear(hidden, hidden)
        self.memory = nn.GRU(hidden, hidden)
        self.head = nn.Linear(hidden, actions)

    def forward(self, observation: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        others = (state.sum(1, keepdim=True) - state) / (state.shape[1] - 1)
        x, state = self.memory((self.encoder(observation) + self.message(others)).relu(), state)
        return self.head(x[0]), state


class LstmCrowd(nn.Module):
    """One step for each agent, whose memory is cleared when its episode has ended."""

    def __init__(self, observations: int, hidden: int, actions: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(mlp(observations, 64, 64, activation=nn.Tanh), nn.Tanh())
        self.memory = nn.LSTM(64, hidden)
        self.head = nn.Linear(hidden, actions)

    def forward(
        self, observation: Tensor, done: Tensor, h: Tensor, c: Tensor
    ) -> tuple[Tensor, ...]:
        keep = (done < 2).float()
        x, (h, c) = self.memory(self.encoder(observation), (h * keep, c * keep))
        logits = self.head(x[0])
        return logits, sample(logits), h, c


class TrajectoryCrowd(nn.Module):
    """Reads each walker's past, whatever its length, pools its neighbours, and predicts a path."""

    def __init__(self, hidden: int, future: int) -> None:
        super().__init__()
        self.future = future
        self.embedding, self.encoder = nn.Linear(2, 16), nn.LSTM(16, hidden)
        self.social = mlp(hidden + 2, 64, hidden)
        self.decoder, self.head = nn.GRU(2 * hidden, hidden), nn.Linear(hidden, 2)

    def forward(self, steps: Tensor, lengths: Tensor) -> Tensor:
        packed = nn.utils.rnn.pack_padded_sequence(self.embedding(steps), lengths)
        states = nn.utils.rnn.pad_packed_sequence(self.encoder(packed)[0])[0]
        state, place = states.sum(0) / lengths[:, None], steps.sum(0)
        pairs = torch.cat([place[None] - place[:, None], state.expand(len(state), -1, -1)], 2)
        context = torch.cat([state, self.social(pairs).amax(1)], 1)
        return place + self.head(self.decoder(context.expand(self.future, -1, -1))[0]).cumsum(0)


class CellularCrowd(nn.Module):
    """A neural cellular automaton's step: each cell is an agent that sees its neighbours."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.sense = nn.Conv2d(channels, 3 * channels, 3, groups=channels, bias=False)
        self.rule = nn.Sequential(conv(3 * channels, 128, 1), nn.ReLU(), conv(128, channels, 1))

    def forward(self, cells: Tensor) -> Tensor:
        alive = functional.max_pool2d(cells[:, 3:4], 3, 1, 1) > 0.1
        return (cells + self.rule(self.sense(functional.pad(cells, [1] * 4, "circular")))) * alive


def pasts(walkers: int, longest: int) -> dict[str, Tensor]:
    lengths = torch.linspace(longest, 2, walkers).long()
    return {"steps": torch.randn(longest, walkers, 2), "lengths": lengths}


POLICIES = {
    "gaussian_walker": Network(
        lambda: GaussianPolicy(235, 12), normal(observation=(1, 235)), "mean action", "action"
    ),
    "squashed_batch64": Network(
        lambda: SquashedPolicy(105, 21),
        normal(observation=(64, 105)),
        "mean action log_probability",
        "action log_probability",
    ),
    "branched_batch16": Network(
        lambda: BranchedPolicy(84, [3, 3, 5, 2]),
        normal(observation=(16, 84), allowed=(16, 13)),
        "best action",
        "action",
    ),
    "atari": Network(
        AtariPolicy,
        lambda: {"frames": torch.randint(256, (1, 4, 84, 84), dtype=torch.uint8)},
        "logits action",
        "action",
    ),
    "impala": Network(ImpalaPolicy, normal(screen=(1, 64, 64, 3)), "logits action", "action"),
}

CROWDS = {
    "gru_256_agents": Network(
        lambda: GruCrowd(48, 64, 9),
        normal(observation=(1, 256, 48), state=(1, 256, 64)),
        "values next_state",
    ),
    "lstm_1000_agents": Network(
        lambda: LstmCrowd(30, 128, 5),
        normal(observation=(1, 1000, 30), done=(1, 1000, 1), h=(1, 1000, 128), c=(1, 1000, 128)),
        "logits action next_h next_c",
        "action",
    ),
    "packed_trajectories": Network(lambda: TrajectoryCrowd(32, 12), lambda: pasts(64, 8)),
    "cellular_automaton": Network(lambda: CellularCrowd(16), normal(cells=(1, 16, 96, 96))),
}
