"""What the plots share. Nothing here touches pyplot, the backend or rcParams."""

import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

ACTIVITY = LinearSegmentedColormap.from_list(
    "activity", [(0, "#55585e"), (0.45, "#d1261b"), (0.75, "#fb8c1a"), (1, "#fff23d")]
).with_extremes(bad=(0, 0, 0, 0))
"""The colour map of activity: grey through red to yellow, as in Emergent, with rising lightness."""
SIGNED = colormaps["RdBu_r"].with_extremes(bad=(0, 0, 0, 0))
GREY = "#6b7078"


class Picture(Figure):
    """A figure that a notebook shows even if pyplot has not been loaded."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def axes(ax: Axes | None, width: float = 5.6, height: float = 3.6) -> Axes:
    """The user's axes, or those of a new figure of so many inches."""
    if ax is None:
        ax = Picture((width, height), layout="compressed").add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def finish(ax: Axes, title: str = "", x: str = "", y: str = "") -> Figure:
    ax.set_title(plain(title, None), fontsize="medium")
    ax.set(xlabel=plain(x, None), ylabel=plain(y, None))
    return ax.figure.figure


def plain(text: object, longest: int | None = 32) -> str:
    """Text that Matplotlib shows as it is, and not as mathematics."""
    shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))
    if longest and len(shown) > longest:
        shown = shown[: longest - 1] + "…"
    return shown.replace("$", r"\$")


def plain_names(names: Iterable[object], longest: int = 32) -> list[str]:
    """As `plain`, but names are left whole if cutting them would make two alike."""
    whole = list(map(str, names))
    shortened = [plain(name, longest) for name in whole]
    return shortened if len(set(shortened)) == len(set(whole)) else [plain(x, None) for x in whole]


def colour(place: int) -> Any:
    return colormaps["tab10"](place % 10)


def legend(ax: Axes, entries: Iterable[tuple[object, Any]]) -> None:
    """Draw a legend beside the axes, unless there are more entries than colours to tell them by."""
    if 0 < len(pairs := list(entries)) <= 11:
        # Matplotlib takes a leading underscore to mean that the entry is hidden.
        names = ["\u200b" * x.startswith("_") + x for x in plain_names(name for name, _ in pairs)]
        handles = [handle for _, handle in pairs]
        ax.legend(
            handles, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small"
        )


def whole_ticks() -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)


def epoch_axis(ax: Axes, last: float) -> None:
    """Set up the axis of epochs. It is logarithmic for long runs, which learn most at the start."""
    if last > 200:
        ax.set_xscale("symlog", linthresh=1, linscale=0.4)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.set_xlim(left=max(ax.dataLim.x0, 0))
    else:
        ax.xaxis.set_major_locator(whole_ticks())


def curves(ax: Axes, table: Any, *more: tuple[str, Any]) -> None:
    """A line for each column of a table whose rows are epochs."""
    style: dict[str, Any] = {"marker": "o" if len(table) <= 30 else "", "markersize": 3}
    lines = [
        (name, ax.plot(values, color=colour(place), **style)[0])
        for place, (name, values) in enumerate(table.items())
    ]
    epoch_axis(ax, table.index.max())
    legend(ax, [*lines, *more])


def name_ticks(axis: Any, names: Sequence[object], places: Any = None) -> None:
    """Name each place along an axis, or every so many."""
    step = math.ceil(len(names) / 30)
    places = np.arange(len(names)) if places is None else places
    shown = plain_names(names[::step])
    crowded = axis.axis_name == "x" and len(shown) * max(map(len, shown)) > 40
    axis.set_ticks(places[::step], shown, rotation=90 * crowded, fontsize="small")


def enlarge(images: NDArray[Any], height: int, width: int) -> NDArray[Any]:
    rows = np.arange(height) * images.shape[1] // height
    return images[:, rows[:, None], np.arange(width) * images.shape[2] // width]


def upright(images: NDArray[Any], is_bottom_up: bool) -> NDArray[Any]:
    """Sheets as (..., rows, columns), with the row that is drawn at the top first."""
    return np.flip(images, -2) if is_bottom_up else images


class Mosaic:
    """Images of one size, side by side in one picture, with gaps between them.

    They fill it row by row, from the top or, `from_bottom`, upward.
    """

    def __init__(
        self,
        images: NDArray[Any],
        columns: int | None = None,
        gap: int = 0,
        from_bottom: bool = False,
    ) -> None:
        count, height, width = images.shape
        self.columns = columns or max(1, min(count, round(math.sqrt(1.5 * count * height / width))))
        self.rows = math.ceil(count / self.columns)
        # Small images are enlarged, so that the gaps can be thinner than their cells.
        self.zoom = zoom = max(1, 32 // max(height, width))
        self.height, self.width = height * zoom, width * zoom
        gap = gap or max(2, max(self.height, self.width) // 14)
        down, across = np.divmod(np.arange(count), self.columns)
        down = self.rows - 1 - down if from_bottom else down
        self.tops, self.lefts = down * (self.height + gap), across * (self.width + gap)
        shape = self.tops.max() + self.height, self.lefts.max() + self.width
        self.picture = np.full(shape, np.nan, "f4")
        for image, top, left in zip(
            enlarge(images, self.height, self.width), self.tops, self.lefts, strict=True
        ):
            self.picture[top : top + self.height, left : left + self.width] = image

    def inches(self, tile: float, most: float = 10.0) -> tuple[float, float]:
        """A figure's size for tiles about so many inches wide, with room for the labels."""
        height, width = self.picture.shape
        scale = min(tile / self.width, most / max(height, width))
        return max(width * scale + 1.2, 5.0), max(height * scale + 1.0, 2.2)

    def name(self, ax: Axes, names: Iterable[object]) -> None:
        """Write each image's name in the gap under it."""
        for name, top, left in zip(plain_names(names, 16), self.tops, self.lefts, strict=True):
            place = left + self.width / 2, top + self.height + 1
            ax.text(*place, name, ha="center", va="top", fontsize="small")

    def show(self, ax: Axes, label: str, **colours: Any) -> None:
        height, width = self.picture.shape
        image = ax.imshow(
            self.picture,
            extent=(0, width, height, 0),
            origin="upper",
            interpolation="antialiased",
            interpolation_stage="rgba",
            **colours,
        )
        ax.set(xticks=[], yticks=[], frame_on=False)
        ax.grid(False)
        ax.tick_params(length=0)
        if label:
            bar = ax.figure.colorbar(image, ax=ax, fraction=0.04, pad=0.02, aspect=30)
            bar.set_label(label, fontsize="small")
            bar.ax.tick_params(labelsize="small")
