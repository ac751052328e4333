"""Runs the jobs, and writes their costs as one Markdown table."""

from __future__ import annotations

import re
import sys

from jobs import GROUPS, INTERFACES, Job
from measure import ROOT


def _cell(job: Job, interface: str) -> str:
    if interface not in job.ours:
        return ""
    cost, peer = job.ours[interface], job.peer_of(interface)
    if peer is None:
        return str(cost)
    ratio = peer.seconds / cost.seconds
    text = f"{ratio:.{0 if ratio >= 9.95 else 1 if ratio >= 1 else 2}f}x"
    return f"{cost}: {f'**{text}**' if ratio >= 2 else text}"


def _row(job: Job) -> list[str]:
    fastest = sorted(job.peers.items(), key=lambda item: item[1])[:1]
    others = [*fastest, *job.own_commands.values()]
    costs = [f"{name} {cost}" for name, cost in others]
    costs += [f"*{name} {cost}*" for name, cost in job.floors.items()]
    return [job.verb, job.input, *(_cell(job, name) for name in INTERFACES), "; ".join(costs)]


def main(wanted: list[str]) -> None:
    titles = ["job", "input", *INTERFACES, "fastest peer; the debuggers' own; *floor*"]
    lines = [f"| {' | '.join(titles)} |", "| --- " * len(titles) + "|"]
    for group in (group for group in GROUPS if not wanted or group.__name__ in wanted):
        for job in group():
            lines.append(f"| {' | '.join(_row(job))} |")
            print(lines[-1], flush=True)
    if not wanted:
        page = ROOT / "docs/performance.md"
        table = "\n".join(lines) + "\n"
        page.write_text(re.sub(r"(?m)^\| job .*\n(\|.*\n)*", lambda _: table, page.read_text()))


if __name__ == "__main__":
    main(sys.argv[1:])
