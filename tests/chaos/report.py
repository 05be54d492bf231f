"""What callers saw of one fault, and whether that is good enough."""

from collections import Counter
from dataclasses import dataclass

from tests.chaos.client import OK, UNDER_WAY, Answer

SLOWEST_SECONDS = 10
RECOVERY_SECONDS = 60


@dataclass
class Episode:
    name: str
    excuses: tuple[str, ...]
    # Of the requests that were under way at any time from its start until the next.
    answers: list[Answer]
    ended: float
    # How long after its end all the work that was queued by then had been done. None if it never was.
    jobs_back: float | None

    @property
    def slowest(self):
        return max((answer.ended - answer.began for answer in self.answers), default=0)

    @property
    def calls_back(self):
        """From its end until the last request that failed. A key that is still taken stops only its own caller."""
        failed = [answer.ended for answer in self.answers if answer.kind not in (OK, UNDER_WAY)]
        return max([self.ended, *failed]) - self.ended

    def breaches(self):
        for kind, count in Counter(answer.kind for answer in self.answers).items():
            if kind not in (OK, *self.excuses):
                yield f"{count} callers got: {kind}"
        if self.slowest > SLOWEST_SECONDS:
            yield f"An answer took {self.slowest:.1f} s."
        if not any(answer.kind == OK and answer.began > self.ended + self.calls_back for answer in self.answers):
            yield "Calls did not recover."
        if self.jobs_back is None:
            yield f"Jobs did not recover within {RECOVERY_SECONDS} s."

    def row(self):
        kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(a.kind for a in self.answers).most_common())
        jobs = "never" if self.jobs_back is None else f"{self.jobs_back:.1f}"
        return f"| {self.name} | {kinds} | {self.slowest:.1f} | {self.calls_back:.1f} | {jobs} |"


HEADING = "| Fault | Answers | Slowest answer, s | Calls back after, s | Jobs back after, s |\n|---|---|---|---|---|"
