"""The page that `gearsift status --report` writes."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from gearsift.edge.core.events import Alarm, Waveform
from gearsift.edge.pages.overview import (
    JOINT_HEADINGS,
    Overview,
    change,
    duration,
    moment,
    title,
    wording,
)
from gearsift.edge.pages.parts.axes import extent, number_axis
from gearsift.edge.pages.parts.charts import Area, Marks, chart
from gearsift.edge.pages.parts.page import (
    Content,
    Tone,
    badge,
    banner,
    folded,
    grid,
    note,
    section,
    table,
    tag,
    write_page,
)
from gearsift.edge.pages.parts.timeline import Timeline
from gearsift.edge.pages.trends import trend_charts
from gearsift.edge.store.reader import HistoryReader

_LISTED_ALARMS = 500
_MARKED_ALARMS = 20_000
_DRAWN_WAVEFORMS = 12
_RECENT_SUMMARIES = 100_000
_HOURS = 1_000_000  # rows: 19 years of six joints

_STATE_TONES: dict[str, Tone] = {
    "healthy": "good",
    "fault": "bad",
    "unknown": "warning",
    "sensor-fault": "warning",
    "stale": "warning",
    "learning": "main",
    "not-monitored": "warning",
    "shelved": "warning",
}


def write_report(
    path: Path, history: HistoryReader, place: str, joints: Sequence[str], overview: Overview
) -> None:
    write_page(
        path,
        f"{place}: gearbox report",
        written_note(),
        *_present(overview),
        *history_sections(history, joints, overview.alarms or [], "alarm"),
    )


def place_name(site: str, gateway: str) -> str:
    return gateway if site in ("", "default") else f"{site} / {gateway}"


def written_note() -> Element:
    return note(f"Written by gearsift on {datetime.now(UTC):%Y-%m-%d at %H:%M}. All times are UTC.")


def history_sections(
    history: HistoryReader, joints: Sequence[str], in_force: Sequence[Alarm], anchor: str
) -> Iterator[Element]:
    """The ids of its elements begin with `anchor`."""
    alarms = history.alarms(_MARKED_ALARMS)
    yield from _trends(history, joints, alarms)
    yield from _alarm_log(history, alarms[:_LISTED_ALARMS], in_force, anchor)


def _present(overview: Overview) -> Iterator[Element]:
    yield banner(overview.headline, "main" if overview.monitor == "running" else "bad")
    for alarm in overview.alarms or []:
        which = f"{title(alarm)} #{alarm.incident}, {moment(alarm.time)}"
        tone: Tone = "bad" if alarm.level == "alarm" else "warning"
        yield banner(f"{alarm.joint}: {wording(alarm)} ({which})", tone)
    for problem in overview.problem_lines():
        yield banner(problem, "warning")
    rows = []
    for joint in overview.joints:
        name, state, alarms, *figures = overview.joint_row(joint)
        tone = _STATE_TONES.get(overview.state_of(joint), "quiet")
        in_force = alarms if alarms == "-" else badge(alarms, "bad")
        rows.append([name, badge(state, tone), in_force, *figures])
    if rows:
        yield table(JOINT_HEADINGS, rows, numeric=JOINT_HEADINGS[3:])


def _trends(history: HistoryReader, order: Sequence[str], alarms: list[Alarm]) -> Iterator[Element]:
    spans = history.summaries(100).span_s
    summary_s = max(float(np.median(spans)), 1) if spans.size else 60
    in_a_day = round(max(len(order), 1) * max(86_400 / summary_s, 24))
    limit = min(in_a_day, _RECENT_SUMMARIES)
    recent, hours = history.summaries(limit), history.hours(_HOURS)
    views = [("The latest", recent, float(np.median(recent.span_s)))] if recent.joints else []
    if hours.joints and hours.span_s.sum() > 1.1 * recent.span_s.sum():
        views.append(("The whole history:", hours, max(3600, summary_s)))
    if not views:
        yield section("Trends", note("No summaries have been recorded yet."))
    for heading, trend, step_s in views:
        timeline = Timeline(trend.time, max(step_s, 1))
        first, last = (datetime.fromtimestamp(time, UTC) for time in trend.time[[0, -1]])
        guide = (
            f"From {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}. Levels are in the bundle's "
            "unit, with their range shaded. A gap means that nothing was judged."
        )
        if timeline.breaks.size:
            guide += " Grey dashes mark a long pause or a jump of the clock, not drawn to scale."
        yield section(
            f"{heading} {duration(timeline.length)}",
            note(guide),
            *trend_charts(trend, timeline, max(step_s, 1), order, alarms),
        )


def _alarm_log(
    history: HistoryReader, latest: Sequence[Alarm], in_force: Sequence[Alarm], anchor: str
) -> Iterator[Element]:
    alarms = {alarm.id: alarm for alarm in [*latest, *in_force]}
    active, kept = {alarm.id for alarm in in_force}, set(history.waveform_ids())
    ongoing = {alarm.incident for alarm in in_force}
    current = {alarm.id for alarm in alarms.values() if alarm.incident in ongoing}
    chosen = sorted(kept & alarms.keys(), key=lambda key: (key in current, key), reverse=True)
    drawings = {
        alarm_id: _waveform(alarms[alarm_id], waveform, anchor, opened=alarm_id in current)
        for alarm_id in chosen[:_DRAWN_WAVEFORMS]
        if (waveform := history.waveform(alarm_id))  # unless it has just been pruned
    }
    if drawings:
        how = "To save one: gearsift status --waveform INCIDENT --out alarm.wav"
        yield section("Waveforms around alarms", note(how), *drawings.values())

    def row(alarm: Alarm) -> list[Content]:
        done = badge(change(alarm), "warning" if alarm.active else "quiet")
        waveform: Content = "kept" if alarm.id in kept else ""
        return [
            str(alarm.id),
            str(alarm.incident),
            tag("time", moment(alarm.time).removesuffix(" UTC")),
            alarm.joint,
            title(alarm),
            badge("in force", "bad") if alarm.id in active else done,
            alarm.label or "",
            wording(alarm),
            tag("a", "shown", href=f"#{anchor}-{alarm.id}") if alarm.id in drawings else waveform,
        ]

    headings = ("id", "incident", "time", "joint", "kind", "change", "class", "message", "waveform")
    rows = [row(alarms[alarm_id]) for alarm_id in sorted(alarms, reverse=True)]
    cut = f"The latest {_LISTED_ALARMS} changes, and every alarm in force."
    yield section(
        "Alarm log",
        note(cut) if len(latest) == _LISTED_ALARMS else None,
        table(headings, rows, numeric=["id", "incident"])
        if rows
        else note("The history holds no alarms."),
    )


def _waveform(alarm: Alarm, waveform: Waveform, anchor: str, *, opened: bool) -> Element:
    info, samples = waveform.info, waveform.samples.astype(np.float64)
    x = number_axis(0, samples.shape[1] / info.rate, "seconds", steps=6, widen=False)
    y = number_axis(*extent(samples), info.unit or "")
    mark = Marks(np.array([waveform.alarm_s]), "bad", "alarm")
    width = 360 * 3 // min(len(samples), 3)
    charts = [
        chart(
            name,
            x,
            y,
            [Area.of_signal(channel, info.rate, width * 5 // 6), mark],
            width=width,
        )
        for name, channel in zip(info.names, samples, strict=True)
    ]
    return folded(
        f"#{alarm.incident}, {moment(alarm.time)}, {alarm.joint}: {alarm.message}",
        tag("div", grid(*charts), id=f"{anchor}-{alarm.id}"),
        opened=opened,
    )
