"""The training loop."""

import logging
import math
from collections.abc import Callable

import torch
from torch import nn

from gearsift.edge.core.arrays import Float32
from gearsift.edge.core.errors import InputError
from gearsift.edge.core.versions import Record
from gearsift.train.data.examples import Examples
from gearsift.train.networks.blocks import Scheduled
from gearsift.train.recipes import Schedule
from gearsift.train.scoring import balanced

_WARM_UP_SHARE = 0.1  # of the steps; a cosine takes the learning rate down over the rest
_PREDICTION_BATCH = 256

log = logging.getLogger(__name__)


class Epoch(Record, frozen=True, kw_only=True):
    loss: float
    validation_accuracy: float  # balanced


def fit(
    network: nn.Module,
    schedule: Schedule,
    draw: Callable[[int], Examples],
    validation: Examples,
) -> list[Epoch]:
    """Train `network` in place, on a GPU if there is one, and leave it on the CPU.

    `draw` gives so many fresh features with their classes. The weights are those of the last step:
    validation data only shows progress.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device)
    batches = schedule.windows_per_epoch // schedule.batch
    steps = schedule.epochs * batches
    scheduled = [module for module in network.modules() if isinstance(module, Scheduled)]
    optimizer = torch.optim.AdamW(
        network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    pace = torch.optim.lr_scheduler.OneCycleLR(
        optimizer,
        schedule.learning_rate,
        total_steps=steps,
        pct_start=_WARM_UP_SHARE,
        cycle_momentum=False,
    )
    criterion = nn.CrossEntropyLoss(label_smoothing=schedule.label_smoothing)

    history = []
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        for number in range(1, schedule.epochs + 1):
            drawn = draw(schedule.windows_per_epoch)
            features = torch.from_numpy(drawn.windows).to(device)
            classes = torch.from_numpy(drawn.classes).to(device)
            total_loss = torch.zeros((), device=device)
            network.train()
            for inputs, targets in zip(
                features.tensor_split(batches), classes.tensor_split(batches), strict=True
            ):
                for module in scheduled:
                    module.progress = pace.last_epoch / steps
                loss = criterion(network(inputs), targets)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                pace.step()
                total_loss += loss.detach()

            network.eval()
            predicted = predict(network, validation.windows).argmax(axis=1)
            epoch = Epoch(
                loss=total_loss.item() / batches,
                validation_accuracy=balanced(validation.classes, predicted == validation.classes),
            )
            if not math.isfinite(epoch.loss):
                raise InputError("training diverged: look for wild values in the recordings")
            history.append(epoch)
            log.info(
                "epoch %2d of %d: loss %.4f, validation accuracy %.2f%%",
                *(number, schedule.epochs, epoch.loss, 100 * epoch.validation_accuracy),
            )
    network.cpu()
    return history


@torch.no_grad()
def predict(network: nn.Module, features: Float32) -> Float32:
    """The logits of a network that is in evaluation mode."""
    device = next(network.parameters()).device
    batches = torch.split(torch.from_numpy(features), _PREDICTION_BATCH)
    logits: Float32 = torch.cat([network(batch.to(device)) for batch in batches]).cpu().numpy()
    return logits
