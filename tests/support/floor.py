"""Signals for a joint that works, stops and breaks, and `gearsift run` on them."""

import numpy as np

from support.signals import RATE, vibration, write_wav

LEARNING_S = 60


def scaled(samples, decibels, like):
    return samples * 10 ** (decibels / 20) * like.std() / samples.std()


def running(seconds, fault=None):
    return vibration(fault, seconds)[0]


def rumble(seconds, decibels, seed=0):
    """A floor: mostly below 60 Hz, at a level relative to healthy running."""
    count = round(seconds * RATE)
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(count))
    spectrum *= 0.01 + 1 / (1 + (np.fft.rfftfreq(count, 1 / RATE) / 60) ** 2)
    return scaled(np.fft.irfft(spectrum, count), decibels, running(1))


def hiss(seconds, rms, seed=0):
    return np.random.default_rng(seed).normal(0, rms, round(seconds * RATE))


class Cell:
    """A gateway whose state folder carries over from one run to the next."""

    def __init__(self, gearsift, folder):
        self._gearsift, self.folder = gearsift, folder
        self.config, self.state = folder / "cell.toml", folder / "cell.state"

    def configure(
        self, signals, joint="rpm = 3000", tables="", source="realtime = false", rate=RATE
    ):
        """`signals` are those of the joints by name, each on a source of its own name."""
        text = [tables, f"[learning]\ndays = {LEARNING_S / 86_400}"]
        for name, samples in signals.items():
            write_wav(self.folder / f"{name}.wav", samples, rate)
            text.append(
                f"[source.{name}]\ntype = 'replay'\npath = '{name}.wav'\nunit = 'g'\n{source}"
            )
            text.append(f"[joint.{name}]\n{joint[name] if isinstance(joint, dict) else joint}")
        self.config.write_text("\n".join(text))
        return self.config

    def run(self, *parts, **options):
        """Play the parts in turn to the joint J1."""
        self.configure({"J1": np.concatenate(parts)}, **options)
        return self.run_again()

    def run_again(self):
        return Run(self._gearsift("run", "--config", self.config))

    def status(self):
        return self._gearsift("status", "--config", self.config, "--json").objects()[0]

    @property
    def in_force(self):
        return {(each["joint"], each["kind"]): each["level"] for each in self.status()["alarms"]}


class Run:
    def __init__(self, outcome):
        self.events, self.err = outcome.objects(), outcome.err
        self.alarms = [each for each in self.events if each["event"] == "alarm"]
        self.states = [each["state"] for each in self.events if each["event"] == "state"]
