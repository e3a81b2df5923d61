"""A recording's windows and its grade, put briefly for a person."""

from collections import Counter
from collections.abc import Callable, Iterable

from gearsift.edge.core.results import Result, describe_bands
from gearsift.edge.model.grading.recording import BURST_S, BURST_WINDOWS, Graded

_CLEAR_SHARE = 0.95  # a majority below this could hide a fault that comes and goes


def finding(result: Result) -> str:
    words = f"fault ({result.label})" if result.verdict == "fault" else str(result.verdict)
    words += ", at a speed that the baseline has not learned" * result.unlearned_speed
    return f"{words}, over range" if result.over_range else words


def summarize(results: Iterable[Result], window_s: float, grade: Callable[[], Graded]) -> str:
    """A headline, a line for each finding, and the reason. `grade` is asked after the results."""
    counts: Counter[str] = Counter()
    first_s: dict[str, float] = {}
    novelty_sum, compared, farthest = 0.0, 0, Result(None, 0, "unknown")
    troubled = longest_trouble = 0  # windows in a row
    for result in results:
        troubled = 0 if result.verdict in ("healthy", "idle") else troubled + 1
        longest_trouble = max(longest_trouble, troubled)
        if result.novelty is not None:
            novelty_sum, compared = novelty_sum + result.novelty, compared + 1
            farthest = result if result.novelty > (farthest.novelty or 0) else farthest
        name = finding(result)
        counts[name] += 1
        first_s.setdefault(name, result.start_s)

    total, graded = counts.total(), grade()
    commonest, most = counts.most_common(1)[0]
    sustained = longest_trouble >= max(BURST_WINDOWS, BURST_S / window_s)
    sustained = sustained or graded.grade in ("warning", "alarm")
    hides_trouble = commonest in ("healthy", "idle") and (sustained or "sensor-fault" in counts)
    headline = commonest if most >= _CLEAR_SHARE * total and not hides_trouble else "mixed"
    lines = [f"{headline}, over {total * window_s:.4g} s; grade: {graded.grade}"]
    width = max(map(len, counts))
    lines += [
        f"  {name:<{width}}  {count / total:6.1%}  {count:>{len(str(total))}} of {total} windows, "
        f"first at {first_s[name]:.2f} s"
        for name, count in counts.most_common()
    ]
    if compared:
        mean, most_novel = novelty_sum / compared, farthest.novelty or 0
        lines.append(f"  novelty {mean:.2f} on average, {most_novel:.2f} at most (threshold 1)")
    if farthest.bands:
        lines.append(f"  changed at {farthest.start_s:.2f} s: {describe_bands(farthest.bands)}")
    return "\n".join([*lines, f"  {graded.reason}"])
