"""The keys of a graph file's `data` section. docs/data.md explains them."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from bionet.topology.section import Count, Section, Size, Whole, one_of, shorthand

BUILT_IN_DATA = ("encoder", "xor", "cbva", "bars", "synthetic", "mnist", "uji")
MOMENTS = ("centre", "size", "aspect", "slant")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _names(value: Any) -> tuple[str, ...]:
    names = value if isinstance(value, list | tuple) else [value]
    if not names or not all(isinstance(name, str) or _is_number(name) for name in names):
        raise ValueError(f"expected a name or a list of names, not {value!r:.60}")
    if len(set(texts := tuple(map(str, names)))) < len(texts):
        raise ValueError(f"{max(texts, key=texts.count)!r} is listed twice")
    return texts


def _share(value: Any) -> float | tuple[str, ...]:
    if not _is_number(value):
        return _names(value)
    if not 0 <= value < 1:
        raise ValueError(f"expected a fraction under 1, or a list of names such as [{value}]")
    return float(value)


def _writer(value: Any) -> int | str:
    if isinstance(value, str) or (type(value) is int and value >= 1):
        return value
    raise ValueError(f"expected a writer's name, or a number from 1, not {value!r:.60}")


def _scale(value: Any, nested: bool = False) -> Any:
    if isinstance(value, dict) and not nested:
        return {str(layer): _scale(each, True) for layer, each in value.items()}
    if value in ("none", "minmax") or (_is_number(value) and 0 < value < float("inf")):
        return value
    raise ValueError(f"expected none, minmax or a number to divide by, not {value!r:.60}")


def _radians(angle: float) -> float:
    if angle > 3.15:
        raise ValueError(f"this is in radians, up to π. {angle:g}° is {angle / 57.296:.2g}.")
    return angle


def _moments(value: Any) -> Any:
    if isinstance(value, bool):
        return MOMENTS if value else ()
    return [value] if isinstance(value, str) else value


_Written = str | int | list[str | int]
_OneScale = Literal["none", "minmax"] | float
_Scale = _OneScale | dict[str, _OneScale]

Names = Annotated[Any, PlainValidator(_names, json_schema_input_type=_Written)]
Share = Annotated[Any, PlainValidator(_share, json_schema_input_type=float | _Written)]


class SplitSettings(Section):
    method: Literal["originals", "paper"] = "originals"
    """`paper` makes the letters paper's shifted copies first, and splits those."""
    test: Share = None
    validation: Share = None
    """Each a fraction or a list of names: of patterns, or of the groups of `by`."""
    by: str | None = None
    """A label, such as `writer` or a table's column, whose groups are kept whole."""
    novel: Annotated[Any, PlainValidator(_writer, json_schema_input_type=int | str)] = None
    writers: Count | None = None
    """How many writers, counting on from the novel one, are used besides."""

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        shares = [self.test, self.validation]
        if sum(share for share in shares if isinstance(share, float)) >= 1:
            raise ValueError("test and validation leave nothing to train on. Lower them.")
        if self.by and self.test is None and self.validation is None and self.novel is None:
            raise ValueError("`by` alone holds nothing out. Add, for example, test: 0.25.")
        return self


class ImageSettings(Section):
    ink: Literal["auto", "dark", "light"] = "auto"
    ink_size: Count | None = None
    """Crop to the ink, make its longer side this many pixels, and centre it."""
    binarise: bool | None = None
    per_writer: Count | None = None
    """Use only each writer's first so many images of a class."""


class Transforms(Section):
    """The most that each distortion does, either way. Each image draws its own, each epoch."""

    shift: Annotated[Size, Field(le=1000)] = 0
    """Pixels, along each axis."""
    scale: Annotated[Size, Field(lt=1)] = 0
    """A share of the size, along each axis."""
    rotation: Annotated[Size, AfterValidator(_radians)] = 0
    slant: Annotated[Size, Field(le=2)] = 0
    """Pixels sideways for each pixel of height."""
    stroke: Annotated[Size, Field(le=20)] = 0
    """Pixels of stroke width."""
    elastic: Annotated[Size, Field(le=100)] = 0
    """The root-mean-square displacement along each axis, in pixels."""
    copies: Count = 1
    """How many distorted copies of each image make an epoch."""


class DataSettings(Section):
    source: str | None = None
    course_folder: str | None = None
    """A copy of the course's files, to read in place of downloading them."""
    seed: Whole | None = None
    classes: Names = None
    """The classes to use, in the order of the output's units."""
    columns: dict[str, Names] = Field(default_factory=dict)
    sequence: str | None = None
    """The column or array that names each pattern's sequence; by default any called `sequence`."""
    frequency: str | None = None
    """The column or array that says how many times an epoch presents each pattern."""
    scale: Annotated[Any, PlainValidator(_scale, json_schema_input_type=_Scale)] = "none"
    decimal: Literal["point", "comma"] | None = None
    """Needed only where a table's numbers, such as 1,234, could be read either way."""
    normalise: Annotated[
        tuple[Annotated[str, *one_of(MOMENTS)], ...], shorthand(_moments, bool | str | list[str])
    ] = ()
    transforms: Transforms = Field(default_factory=Transforms)
    images: ImageSettings = Field(default_factory=ImageSettings)
    split: Annotated[
        SplitSettings,
        shorthand(lambda v: {"method": v} if isinstance(v, str) else v, str | SplitSettings),
    ] = Field(default_factory=SplitSettings)
