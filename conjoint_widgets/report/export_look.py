"""The title, logo, colours and currency of an exported file."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ..charts.chart import PALETTE
from ..charts.formats import currency_of, money_pattern
from ..core.errors import ConjointError, listing
from .cover import IMAGE_TYPES
from .export_model import Model


@dataclass(frozen=True)
class Look:
    title: str
    colours: tuple[str, ...]
    currency: str
    logo: bytes
    logo_type: str

    @classmethod
    def of(
        cls,
        model: Model,
        title: str,
        logo: str | PathLike[str] | None,
        colours: Sequence[str],
        currency: str | None,
    ) -> Look:
        given = [colours] if isinstance(colours, str) else list(colours)
        if not all(re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", str(colour)) for colour in given):
            raise ConjointError(f'Write each colour in hexadecimal, as in "#0072B2", not {listing(given)}.')
        full = tuple(one if len(one) == 7 else "#" + "".join(2 * digit for digit in one[1:]) for one in given)
        study, image, kind = model.market.study, b"", ""
        if currency is None:
            currency = currency_of(study[study.price].levels) if study.price else ""
        if logo:
            kind = IMAGE_TYPES.get(Path(logo).suffix.lower(), "")
            if not kind or not Path(logo).is_file():
                kinds = listing(IMAGE_TYPES, joined_by="or")
                raise ConjointError(f"The logo {logo} is missing or not an image. Name a {kinds} file.")
            image = Path(logo).read_bytes()
        return cls(title, full + PALETTE[len(full) :], currency, image, kind)

    @property
    def logo_address(self) -> str:
        return f"data:image/{self.logo_type};base64,{b64encode(self.logo).decode()}"

    @property
    def symbol(self) -> str:
        """What goes before an amount."""
        return money_pattern(self.currency).format(0).removesuffix("0.00")

    def headings(self, model: Model) -> list[str]:
        """The attributes' names, with the unit in which an amount is typed."""
        units = [self.currency if a == model.price else axis.unit for a, axis in enumerate(model.axes)]
        return [
            f"{axis.name}, {unit}" if unit else axis.name
            for axis, unit in zip(model.axes, units, strict=True)
        ]
