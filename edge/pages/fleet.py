"""The ranking of many gateways' joints, as a table, a page and a CSV file."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from gearsift.edge.pages.gateway import history_sections, place_name, written_note
from gearsift.edge.pages.overview import moment
from gearsift.edge.pages.parts.page import (
    Content,
    badge,
    banner,
    folded,
    note,
    section,
    table,
    tag,
    write_page,
)
from gearsift.edge.pages.parts.spreadsheet import write_csv
from gearsift.edge.pages.ranking import NEEDS, Gateway, Ranked

RANKING_HEADINGS = ("gateway", "joint", "need", "novelty", "week before", "as of", "detail")


def ranking_row(row: Ranked) -> list[str]:
    """Under RANKING_HEADINGS."""
    return [
        place_name(row.site, row.gateway),
        row.joint,
        row.need,
        *(
            "-" if value is None else f"{value:.2f}"
            for value in (row.novelty, row.novelty_week_before)
        ),
        moment(row.as_of)[:16] if row.as_of else "-",
        row.alarms or row.condition or "",
    ]


def write_ranking_csv(path: Path, ranking: Sequence[Ranked]) -> None:
    rows = [[n, *msgspec.to_builtins(row).values()] for n, row in enumerate(ranking, 1)]
    write_csv(path, [["rank", *Ranked.__struct_fields__], *rows])


def write_fleet_report(path: Path, gateways: Sequence[Gateway], ranking: Sequence[Ranked]) -> None:
    anchors = {(one.site, one.name): f"gateway-{n}" for n, one in enumerate(gateways)}

    def cells(row: Ranked) -> list[Content]:
        place, joint, need, novelty, before, as_of, detail = ranking_row(row)
        link = tag("a", place, href=f"#{anchors[row.site, row.gateway]}", class_="whole")
        name = tag("span", joint, class_="whole")
        return [link, name, badge(need, NEEDS[need]), novelty, before, tag("time", as_of), detail]

    folds = []
    for gateway in gateways:
        anchor = anchors[gateway.site, gateway.name]
        parts = history_sections(gateway.history, list(gateway.joints), gateway.in_force, anchor)
        folds.append(folded(place_name(gateway.site, gateway.name), tag("div", *parts, id=anchor)))
    needy = [row for row in ranking if NEEDS[row.need] in ("bad", "warning")]
    write_page(
        path,
        "Gearbox report",
        written_note(),
        banner(
            f"Joints that need attention: {len(needy)} of {len(ranking)}.",
            NEEDS[needy[0].need] if needy else "main",
        ),
        note(
            "Each row is as its history was last saved. Novelty is the latest day's mean in the "
            "joint's worst condition, and is 1 at the threshold."
        ),
        table(RANKING_HEADINGS, map(cells, ranking), numeric=("novelty", "week before")),
        section("Each gateway's history", *folds),
    )
