"""Runs the jobs, and prints the costs of each as a row of a Markdown table."""

from __future__ import annotations

import sys

from jobs import GROUPS, INTERFACES, Job
from manual import is_shown, ratio_text, with_tables
from measure import ROOT


def _cell(job: Job, interface: str) -> str:
    if interface not in job.ours:
        return ""
    cost, peer = job.ours[interface], job.peer_of(interface)
    return f"{cost}: {ratio_text(peer[1].seconds / cost.seconds)}" if peer else str(cost)


def _row(job: Job) -> list[str]:
    fastest = sorted(job.peers.items(), key=lambda item: item[1])[:1]
    others = [*fastest, *job.own_commands.values()]
    costs = [f"{name} {cost}" for name, cost in others]
    costs += [f"*{name} {cost}*" for name, cost in job.floors.items()]
    return [job.verb, job.input, *(_cell(job, name) for name in INTERFACES), "; ".join(costs)]


def main(names: list[str]) -> None:
    titles = ["job", "input", *INTERFACES, "fastest peer; the debuggers' own; *floor*"]
    print(f"| {' | '.join(titles)} |\n{'| --- ' * len(titles)}|")
    jobs = []
    for group in GROUPS:
        if names in ([], ["all"]) or group.__name__ in names:
            for job in group(lambda verb, label: bool(names) or is_shown(verb, label)):
                print(f"| {' | '.join(_row(job))} |", flush=True)
                jobs.append(job)
    if not names:
        page = ROOT / "docs/performance.md"
        page.write_text(with_tables(page.read_text(), jobs))


if __name__ == "__main__":
    main(sys.argv[1:])
