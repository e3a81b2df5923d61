"""Many windows' results, put briefly for a person."""

from collections import Counter
from collections.abc import Iterable

from gearsift.edge.core.results import Result, describe_bands


def finding(result: Result) -> str:
    words = f"fault ({result.label})" if result.verdict == "fault" else str(result.verdict)
    words += ", at a speed that the baseline has not learned" * result.unlearned_speed
    return f"{words}, over range" if result.over_range else words


def window_lines(results: Iterable[Result]) -> list[str]:
    """A line for each finding, the commonest first, and what changed."""
    counts: Counter[str] = Counter()
    first_s: dict[str, float] = {}
    novelty_sum, compared, farthest = 0.0, 0, Result(None, 0, "unknown")
    for result in results:
        if result.novelty is not None:
            novelty_sum, compared = novelty_sum + result.novelty, compared + 1
            farthest = result if result.novelty > (farthest.novelty or 0) else farthest
        name = finding(result)
        counts[name] += 1
        first_s.setdefault(name, result.start_s)

    total, width = counts.total(), max(map(len, counts))
    lines = [
        f"{name:<{width}}  {count / total:6.1%}  {count:>{len(str(total))}} of {total} windows, "
        f"first at {first_s[name]:.2f} s"
        for name, count in counts.most_common()
    ]
    if compared:
        mean, most_novel = novelty_sum / compared, farthest.novelty or 0
        lines.append(f"novelty {mean:.2f} on average, {most_novel:.2f} at most (threshold 1)")
    if farthest.bands:
        lines.append(f"changed at {farthest.start_s:.2f} s: {describe_bands(farthest.bands)}")
    return lines
