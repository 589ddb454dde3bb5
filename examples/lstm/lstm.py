"""Train an LSTM on exported load, and write its forecasts in the form that floorcast reads.

    floorcast export --workload checkout > load.csv
    python lstm.py load.csv forecasts.csv --days 14

It learns from all but the last days, and then issues an hour's forecast at every step of them,
from earlier samples alone. The last one is issued at the end of the load, and is the one to serve.
"""
import argparse
import csv
import os
from datetime import datetime

import numpy as np
import torch

QUANTILES = [0.5, 0.9, 0.98, 0.99]
CONTEXT, DAY = 36, 86400  # steps that the network reads; seconds

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("load", help="one series, as floorcast export prints it")
parser.add_argument("forecasts")
parser.add_argument("--days", type=float, default=14, help="at the end, which are not learned from")
parser.add_argument("--batches", type=int, default=1500)
args = parser.parse_args()
torch.manual_seed(1)
torch.set_num_threads(1)

with open(args.load, newline="") as f:
    rows = list(csv.DictReader(f))
names = {row["series"] for row in rows}
if len(names) != 1:
    parser.error("the load must be one series: export it with --workload")
start, second = (int(datetime.fromisoformat(row["timestamp"]).timestamp()) for row in rows[:2])
step, known = second - start, len(rows)
horizon, day, learned = max(1, 3600 // step), DAY // step, known - int(args.days * DAY / step)
if learned < 2 * day:
    parser.error("fewer than two days are left to learn from: lower --days")

load = np.array([float(row["value"] or "nan") for row in rows] + [np.nan] * horizon)
unit = np.nanmean(load[:learned]) or 1
y = load / unit
filled = np.nan_to_num(y[np.maximum.accumulate(np.where(np.isnan(y), 0, np.arange(len(y))))], nan=1)
index = np.arange(len(y))
turns = [2 * np.pi * (start + step * index) / period for period in (DAY, 7 * DAY)]
yesterday = filled[np.where(index >= day, index - day, 0)]
last_week = np.where(index >= 7 * day, filled[np.maximum(index - 7 * day, 0)], yesterday)
columns = [filled, yesterday, last_week] + [wave(turn) for turn in turns for wave in (np.sin, np.cos)]
x, y = torch.tensor(np.stack(columns, 1), dtype=torch.float32), torch.tensor(y, dtype=torch.float32)
behind, ahead = torch.arange(-CONTEXT, 0), torch.arange(horizon)


class Model(torch.nn.Module):
    """Reads the last steps, and gives each quantile of each coming step as a change from the last."""

    def __init__(self, width=32):
        super().__init__()
        self.lstm = torch.nn.LSTM(x.shape[1], width, batch_first=True)
        self.head = torch.nn.Linear(width + 2 * horizon, horizon * len(QUANTILES))

    def forward(self, origins):
        past = x[origins[:, None] + behind]
        seasons = x[origins[:, None] + ahead, 1:3] - past[:, -1:, 1:3]  # column 0 would be the future
        out = self.head(torch.cat([self.lstm(past)[0][:, -1], seasons.flatten(1)], 1)).view(len(origins), horizon, -1)
        gaps = torch.nn.functional.softplus(out[..., 1:] - 2)  # so that quantiles cannot cross
        return torch.cat([past[:, -1:, :1] + out[..., :1], gaps], 2).cumsum(2)


model, levels = Model(), torch.tensor(QUANTILES)
optimizer = torch.optim.AdamW(model.parameters())
rate = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=args.batches)
for _ in range(args.batches):
    origins = torch.randint(CONTEXT, learned - horizon + 1, (64,))
    truth = y[origins[:, None] + ahead]
    miss = (truth[..., None] - model(origins))[~truth.isnan()]
    optimizer.zero_grad()
    torch.maximum(levels * miss, (levels - 1) * miss).mean().backward()  # the pinball loss
    optimizer.step()
    rate.step()

# floorcast may read the file at any moment, so it is written beside its place and then moved there.
with open(args.forecasts + ".new", "w", newline="") as f, torch.no_grad():
    out = csv.writer(f)
    out.writerow(["series", "issued_at", "timestamp"] + [f"p{100 * q:g}" for q in QUANTILES])
    for origins in torch.arange(learned, known + 1).split(512):
        for origin, steps in zip(origins.tolist(), (model(origins) * unit).tolist()):
            for n, values in enumerate(steps):
                out.writerow([*names, start + step * origin, start + step * (origin + n)] + [f"{v:.6g}" for v in values])
os.replace(args.forecasts + ".new", args.forecasts)
