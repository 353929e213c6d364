"""One report of a batch as bytes: all that a worker needs, and all that it sends back."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..core.errors import ConjointError
from .cache import code_checksum
from .inputs import Inputs, versions
from .rendering import Draft, draft, write_files

_VERSION = version("conjoint-widgets")


@dataclass(frozen=True)
class Parcel:
    """parameters: the template's, as they would be on the sender's disk.

    files: the source and what it names. template: a notebook's name and content.
    fits: what the cache holds from an earlier run.
    """

    inputs: Inputs
    parameters: dict[str, Any]
    files: Mapping[str, bytes]
    template: tuple[str, bytes]
    fits: Mapping[str, bytes]
    version: str = _VERSION

    def key(self) -> str:
        """A checksum of all that decides the report."""
        contents = [*self.files.items(), self.template]
        checksums = [(name, hashlib.sha256(content).hexdigest()) for name, content in contents]
        facts = [checksums, self.inputs.where, self.inputs.seed, versions(), code_checksum((".",))]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def make(self) -> tuple[Draft, dict[str, bytes]]:
        """The report and the fits behind it, made in a scratch folder of whichever machine this is."""
        if self.version != _VERSION:
            raise ConjointError(
                f"A worker has conjoint-widgets {_VERSION}. Install {self.version} there, as it is here."
            )
        with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
            scratch = Path(temporary)
            places = {name: f"{number}/{Path(name).name}" for number, name in enumerate(self.files)}
            write_files(scratch, {places[name]: content for name, content in self.files.items()})
            write_files(scratch / "template", dict([self.template]))
            write_files(cache := scratch / "cache", self.fits)
            for name in self.fits:
                os.utime(cache / name, (0, 0))
            copies = {name: str(scratch / place) for name, place in places.items()}
            source = {"file": str(self.inputs.file.path), "where": dict(self.inputs.where), "copies": copies}
            template = scratch / "template" / self.template[0]
            try:
                made = draft(template, self.parameters, source=source, cache=str(cache))
            except ConjointError as error:
                message = str(error).replace(str(template), template.name)
                for name, copy in copies.items():
                    message = message.replace(copy, str(self.inputs.file.locate(name)))
                raise ConjointError(message) from None
            used = [file for file in cache.glob("*.conjoint") if file.stat().st_atime]
            return made, {file.name: file.read_bytes() for file in used}
