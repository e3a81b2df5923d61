"""Show how each joint stands now, or write the monitor's history to a file.

examples:
  gearsift status
  gearsift status --report joints.html
  gearsift status copies/* --report plant.html --csv plant.csv
  gearsift status --waveform 12 --out alarm-12.wav
"""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from gearsift.edge.cli.options import whole_number
from gearsift.edge.core.atomic import check_writable, replacing
from gearsift.edge.core.errors import InputError

if TYPE_CHECKING:
    from gearsift.edge.pages.overview import Overview
    from gearsift.edge.store.reader import HistoryReader

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "histories",
        nargs="*",
        type=Path,
        metavar="HISTORY",
        help="rank the joints of these gateways: copies of state folders, or of history.sqlite",
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="TOML",
        help="the monitor's configuration (default: the installed service's)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--report", type=Path, metavar="HTML", help="write the trends and the alarm log as one page"
    )
    parser.add_argument(
        "--csv", type=Path, metavar="CSV", help="write the joints, ranked by need of attention"
    )
    parser.add_argument(
        "--waveform",
        type=whole_number(1, 2**63 - 1),
        metavar="INCIDENT",
        help="save the samples around this alarm to --out; the id of any of its changes will do",
    )
    parser.add_argument("--out", type=Path, metavar="WAV", help="the file for --waveform")


def run(args: argparse.Namespace) -> int:
    import msgspec

    from gearsift.edge.service.config import SYSTEM_CONFIG, load_config
    from gearsift.edge.service.status import take_overview
    from gearsift.edge.store.reader import HistoryReader

    if (args.waveform is None) != (args.out is None):
        raise InputError("--waveform and --out go together: give both")
    outputs = (args.report, (".html", ".htm")), (args.csv, (".csv",)), (args.out, (".wav",))
    for path, suffixes in outputs:
        if path:
            check_writable(path)
            if path.suffix.lower() not in suffixes:  # spares the configuration and the history
                raise InputError(f"{path}: give it a name that ends in {suffixes[0]}")
    if args.histories:
        return _run_on_copies(args)
    config = load_config(args.config or SYSTEM_CONFIG)
    overview = take_overview(config)
    if args.waveform:
        _save_waveform(HistoryReader(config.state_dir), args.waveform, args.out)
    if args.csv:
        from gearsift.edge.pages.fleet import write_ranking_csv
        from gearsift.edge.pages.ranking import open_gateways, rank

        write_ranking_csv(args.csv, rank(open_gateways([config.state_dir])))
        log.info("wrote %s", args.csv)
    if args.report:
        from gearsift.edge.pages.gateway import place_name, write_report

        place = place_name(config.tables.site, config.tables.gateway)
        history, joints = HistoryReader(config.state_dir), list(config.tables.joint)
        write_report(args.report, history, place, joints, overview)
        log.info("wrote %s", args.report)
    if args.json:
        print(msgspec.json.encode(overview.as_json()).decode())
    else:
        print("\n".join(_printable(line) for line in _lines(overview)))
    return 0


def _run_on_copies(args: argparse.Namespace) -> int:
    import msgspec

    from gearsift.edge.pages import fleet
    from gearsift.edge.pages.ranking import open_gateways, rank

    if args.config:
        raise InputError("--config would be ignored beside a history: name its state folder too")
    gateways = open_gateways(args.histories)
    if args.waveform:
        if len(gateways) > 1:
            raise InputError("each gateway numbers its own alarms: name one history for --waveform")
        _save_waveform(gateways[0].history, args.waveform, args.out)
    ranking = rank(gateways)
    if args.csv:
        fleet.write_ranking_csv(args.csv, ranking)
        log.info("wrote %s", args.csv)
    if args.report:
        fleet.write_fleet_report(args.report, gateways, ranking)
        log.info("wrote %s", args.report)
    if args.json:
        print(msgspec.json.encode({"joints": ranking}).decode())
    else:
        rows = [list(fleet.RANKING_HEADINGS), *map(fleet.ranking_row, ranking)]
        print("\n".join(map(_printable, _aligned(rows))))
    return 0


def _lines(overview: "Overview") -> list[str]:
    from gearsift.edge.pages.overview import JOINT_HEADINGS, moment, title, wording

    lines = [overview.headline]
    if overview.joints:
        lines += ["", *_aligned([list(JOINT_HEADINGS), *map(overview.joint_row, overview.joints)])]
    if overview.alarms:
        rows = [
            [f"  #{alarm.incident}", moment(alarm.time), alarm.joint, title(alarm), wording(alarm)]
            for alarm in overview.alarms
        ]
        lines += ["", "Alarms in force:", *_aligned(rows)]
    elif overview.alarms is not None and not overview.joints:
        lines += ["", "Its history holds no alarm in force."]
    if problems := overview.problem_lines():
        lines += ["", "Problems:", *(f"  {problem}" for problem in problems)]
    return lines


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _printable(line: str) -> str:
    """Labels and drivers' messages must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)


def _save_waveform(history: "HistoryReader", alarm_id: int, path: Path) -> None:
    import io

    import soundfile

    waveform = history.waveform(alarm_id)
    if waveform is None:
        kept = ", ".join(map(str, history.waveform_ids()[:10]))
        remedy = f"the latest that have one are {kept}" if kept else "the history holds none"
        raise InputError(f"alarm {alarm_id} has no waveform: {remedy}")
    info = waveform.info
    wav = io.BytesIO()  # libsndfile's callbacks would swallow a full disk's error
    soundfile.write(wav, waveform.samples.T, round(info.rate), "FLOAT", format="WAV")
    with replacing(path) as file:
        file.write(wav.getbuffer())
    log.info(
        "wrote %s: %s at %g Hz, in %s, with the alarm at %.2f s",
        path,
        ", ".join(info.names),
        info.rate,
        info.unit or "an unknown unit",
        waveform.alarm_s,
    )
