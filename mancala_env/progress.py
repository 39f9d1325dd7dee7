"""The progress bar that all long jobs share, on a terminal's standard error or in a notebook."""

import contextlib
import contextvars
import importlib
import threading
from collections.abc import Iterator
from html import escape

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_NOTEBOOK_SECONDS = 0.5
_silent = contextvars.ContextVar("silent", default=False)


def progress_bar(*, shown: bool = True) -> Progress:
    """A bar with the time left, which clears itself when done and stays out of log files."""
    in_notebook = Console().is_jupyter
    console = Console(
        stderr=not in_notebook,  # A notebook would colour every line as an error.
        force_terminal=False if in_notebook else None,
        force_jupyter=False,
        quiet=is_silent(),
        markup=False,
        highlight=False,
        emoji=False,
        soft_wrap=True,
    )
    return (_NotebookBar if in_notebook else Progress)(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=is_silent() or not (shown and (in_notebook or console.is_terminal)),
    )


@contextlib.contextmanager
def silence(wanted: bool = True) -> Iterator[None]:
    """Meanwhile, this thread's bars show nothing, and nor do their consoles."""
    before = _silent.set(wanted or is_silent())
    try:
        yield
    finally:
        _silent.reset(before)


def is_silent() -> bool:
    """Whether this thread is within `silence`."""
    return _silent.get()


class _NotebookBar(Progress):
    """Updates one output of the cell. Rich's own bar would need ipywidgets."""

    def start(self) -> None:
        self._done = threading.Event()
        self._drawing = threading.Thread(target=self._draw, daemon=True)
        if not self.disable:
            self._drawing.start()

    def stop(self) -> None:
        self._done.set()
        if not self.disable:
            self._drawing.join()

    def _draw(self) -> None:
        """It waits before the first drawing, since an output can be emptied but never removed."""
        if self._done.wait(_NOTEBOOK_SECONDS):
            return
        display = importlib.import_module("IPython.display").display
        handle = display(self._output(), raw=True, display_id=True)
        while not self._done.wait(_NOTEBOOK_SECONDS):
            handle.update(self._output(), raw=True)
        handle.update({"text/plain": "", "text/html": ""}, raw=True)

    def _output(self) -> dict[str, str]:
        text = html = ""
        for task in self.tasks:
            known = task.percentage > 0  # Until then the bar sweeps, to show that work goes on.
            left = f"{task.percentage:.0f}% {TimeRemainingColumn().render(task)}" * known
            value = f' max="100" value="{task.percentage:.1f}"' * known
            text += f"{task.description} {left}\n"
            html += f"<div>{escape(task.description)} <progress{value}></progress> {left}</div>"
        return {"text/plain": text, "text/html": html}
