"""The routes that give files. None of them fetches anything."""

from collections.abc import Callable, Iterable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import Response
from fastapi.responses import HTMLResponse

from graphgen.export.formats import WRITERS
from ingest.errors import InputError
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.evidence import write_evidence
from scamgraph.jobs.export import ExportOptions, export
from scamgraph.jobs.report import write_report
from scamgraph.server.reading import GRAPH, Text
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf


class _Zip(Response):
    media_type = "application/zip"


def add_saving(routes: JsonRoutes, context: JobContext, shelf: Shelf) -> None:
    @routes.app.get(GRAPH + "/evidence", response_class=_Zip)
    def evidence(name: str, subject: Text) -> Response:
        """The files of `scamgraph evidence` for a service, a holder or an issuer, zipped."""
        return _zipped(lambda folder: write_evidence(context.offline(), name, subject, folder))

    @routes.app.get(GRAPH + "/export", response_class=_Zip)
    def graph_files(name: str, format: Text = "csv") -> Response:
        """The files of `scamgraph export --no-features`, zipped."""
        if format not in WRITERS:
            raise InputError(f"There is no format {format!r}; choose from {', '.join(WRITERS)}.")
        with shelf.open(name) as (_, graph):
            options = ExportOptions(features=False)
        return _zipped(lambda folder: export(context.offline(), graph, folder, format, options))

    @routes.app.get(GRAPH + "/report", response_class=HTMLResponse)
    def report(name: str) -> Response:
        """The file of `scamgraph report`."""
        with TemporaryDirectory() as folder:
            return HTMLResponse(
                write_report(context, name, Path(folder, "report.html"), None).read_bytes()
            )


def _zipped(write: Callable[[Path], Iterable[Path]]) -> Response:
    """`write` is given a folder to make, and gives its files."""
    packed = BytesIO()
    with TemporaryDirectory() as folder, ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for file in write(Path(folder, "files")):
            archive.write(file, file.name)
    return _Zip(packed.getvalue())
