"""The outcome of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A failure stops spraying or makes it wrong. A warning costs weeds, or may."""

    check: str
    level: Literal["ok", "warn", "fail"]
    detail: str
    remedy: str = ""

    def __str__(self) -> str:
        line = f"{self.level:5}{self.check}: {self.detail}"
        return f"{line}\n     remedy: {self.remedy}" if self.remedy else line


def judged(check: str, detail: str, sound: object, remedy: str, grave: bool = True) -> Finding:
    if sound:
        return Finding(check, "ok", detail)
    return Finding(check, "fail" if grave else "warn", detail, remedy)
