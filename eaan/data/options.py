"""The choices that a user can make about how a dataset is read."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

from eaan.errors import EaanError

ROLES = ("file", "caption", "labels", "tags", "split", "credit")
Columns = dict[str, list[str]]  # role -> headers
Option = Literal["table", "column", "layout"]


class ReadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    layout: str | None = None  # one of `reading.LAYOUTS`; recognised from the files if left out
    table: str | None = None  # the table or annotation file to read, by its path inside the folder
    columns: Columns = {}  # a role left out is guessed, and an empty list turns it off
    paper_filter: bool = False  # the filtering of section IV-A
    confined: bool = False  # no path or link may lead outside the dataset's folder

    @property
    def seeks_captions(self) -> bool:
        """Whether captions that the layout lacks may come from elsewhere."""
        return not self.layout and self.columns.get("caption") != []


class ChoiceError(EaanError):
    """Reading needs the user's choice. The app shows `problem` with a picker, and the message names the flag."""

    def __init__(self, problem: str, option: Option, candidates: Sequence[str], role: str = "") -> None:
        super().__init__(problem, option, candidates, role)
        self.problem, self.option, self.candidates, self.role = problem, option, list(candidates), role

    def __str__(self) -> str:
        value = {"table": "FILE", "column": f"{self.role}=HEADER", "layout": "LAYOUT"}[self.option]
        return f"{self.problem} Choose with: eaan data check PATH --{self.option} {value} --save NAME"

    def choose(self, options: ReadOptions, picked: str) -> ReadOptions:
        if self.option == "column":
            return options.model_copy(update={"columns": options.columns | {self.role: [picked]}})
        return options.model_copy(update={self.option: picked})
