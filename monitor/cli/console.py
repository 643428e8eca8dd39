"""The terminal: results on standard output, progress on standard error."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

# Users' text is never read as markup.
results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
notes = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextlib.contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share that is done."""
    columns = TextColumn(doing), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=notes, transient=True, disable=not notes.is_terminal) as progress:
        task = progress.add_task(doing, total=1)
        yield lambda share: progress.update(task, completed=share)
