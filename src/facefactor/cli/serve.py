"""``facefactor serve``"""

import os
import socket
import threading
import webbrowser
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import quote

import click

import facefactor
from facefactor.cli import options
from facefactor.cli.console import note, progress, reporting_errors
from facefactor.errors import FaceFactorError


@click.command()
@options.gallery_argument
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    help="0 picks a free one.",
)
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on.",
)
@click.option(
    "--scan",
    "folders",
    type=options.FOLDER,
    multiple=True,
    help="A folder that the page may scan. Repeat it for more.",
)
@click.option(
    "--url",
    metavar="URL",
    help="Behind a proxy, the address that browsers use, such as https://example.org/faces.",
)
@click.option("--no-browser", is_flag=True, help="Only print the link.")
@options.models_option
@reporting_errors()
def serve(
    file: Path,
    port: int,
    host: str,
    folders: tuple[Path, ...],
    url: str | None,
    no_browser: bool,
    models: Path | None,
) -> None:
    """Review faces in a browser, and answer programs over HTTP.

    Every request but /health needs a token: FACEFACTOR_TOKEN, or the one in the printed link.

    \b
      facefactor serve people.db --scan photos/
    """
    try:
        import uvicorn

        from facefactor.web import LOOPBACK, Keys, create_app
        from facefactor.web.address import PublicAddress
        from facefactor.web.health import fault_of
    except ImportError as error:
        raise FaceFactorError('serve needs the extra `serve`: pip install ".[serve]"') from error

    try:
        public = None if url is None else PublicAddress.parse(url)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--url") from None
    token = os.environ.get("FACEFACTOR_TOKEN", "").strip()
    keys = Keys(token) if token else Keys()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with (
        facefactor.Gallery(file, models=models, progress=progress) as gallery,
        socket.create_server((host, port), family=family) as listener,
    ):
        address, port = listener.getsockname()[:2]
        hosts = (*LOOPBACK, address, host) if ip_address(address).is_loopback else None
        if hosts is None:
            note("Other machines can reach this server, and its traffic is not encrypted.")
        app = create_app(gallery, keys, folders=folders, hosts=hosts, url=url)
        if gallery.exists and (fault := fault_of(gallery)):
            note(f"Nobody can be identified until this is mended: {fault}")
        name = "localhost" if ip_address(address).is_unspecified else host
        direct = f"http://{f'[{name}]' if ':' in name else name}:{port}"
        link = f"{public or direct}/?token="
        # A token that the user chose stays out of whatever keeps this output.
        print(f"Open {link}{keys.link if token else quote(keys.token)}", flush=True)
        if not no_browser:
            threading.Thread(
                target=webbrowser.open, args=[f"{link}{keys.ticket}"], daemon=True
            ).start()
        config = uvicorn.Config(
            app,
            access_log=False,  # It would hold names and the token.
            log_level="error",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run([listener])
