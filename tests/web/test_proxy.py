"""The page and the API behind nginx on loopback, with TLS and the block that the docs give."""

import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest

from facefactor import Gallery

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
DOCS = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text("utf-8")
LOCATION = re.search(r"```nginx\n(.*?)```", DOCS, re.S)[1]
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .; access_log off;
    server {
        listen 127.0.0.1:PORT ssl; ssl_certificate tls.pem; ssl_certificate_key tls.key;
        LOCATION
    }
}
"""
CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=proxy "
    "-addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem"
)

pytestmark = pytest.mark.skipif(
    not (NGINX and shutil.which("openssl")), reason="needs nginx and openssl on the PATH"
)


@contextmanager
def nginx(port, location):
    subprocess.run(CERTIFICATE.split(), check=True, capture_output=True)
    configuration = CONFIGURATION.replace("PORT", str(port)).replace("LOCATION", location)
    Path("nginx.conf").write_text(configuration)
    with subprocess.Popen([NGINX, "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            while not Path("nginx.pid").exists():  # It is written once the port is open.
                assert proxy.poll() is None
                time.sleep(0.02)
            yield ssl.create_default_context(cafile="tls.pem")
        finally:
            proxy.terminate()


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


@pytest.mark.parametrize(
    ("path", "passing"),
    [
        ("/faces", ";"),
        ("/faces", "/; proxy_set_header Host $http_host;"),
        ("", "; proxy_set_header Host localhost;"),
    ],
    ids=["as documented", "without the sub-path", "at the root"],
)
def test_behind_nginx(portrait_folders, serving, path, passing):
    with Gallery("people.db", cropped=True, method="multiview") as gallery:
        gallery.enroll("Ada", "enrolled/person 03.png")
    outer, inner = free_ports()
    origin, photo = f"https://127.0.0.1:{outer}", Path("probes/person 03.png").read_bytes()
    location = LOCATION.replace("/faces", path).replace(":8765;", f":{inner}{passing}")
    with (
        serving("people.db", f"--port={inner}", f"--url={origin}{path}/") as (_, link),
        nginx(outer, location) as trust,
        httpx2.Client(verify=trust, trust_env=False, follow_redirects=True, timeout=60) as client,
    ):
        assert client.get(f"{origin}{path}/health").json() == {"status": "ok"}
        assert client.get(f"{origin}{path}/api/list").status_code == 401
        bearer = {"Authorization": f"Bearer {urlsplit(link).query.removeprefix('token=')}"}
        answer = client.post(f"{origin}{path}/api/identify", files={"file": photo}, headers=bearer)
        assert answer.json()[0]["name"] == "Ada"

        page = client.get(link)
        assert "Ada" in page.text
        assert "Secure" in page.history[0].headers["set-cookie"]
        base = page.url.join(re.search(r'<base href="(.*?)"', page.text)[1])
        assert client.get(base.join("static/style.css")).status_code == 200
        rename = base.join("api/rename?old=Ada&new=Eve")
        others = "null", "http://localhost", f"http://127.0.0.1:{inner}", f"http{origin[5:]}"
        for headers in {}, *({"Origin": other} for other in others):
            assert client.post(rename, headers=headers).status_code == 403
        assert client.post(rename, headers={"Origin": origin}).status_code == 204
