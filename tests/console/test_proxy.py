"""The bot's console behind nginx on loopback, which ends TLS."""

import os
import re
import shutil
import ssl
import subprocess

import httpx2
import pytest

from nonebot_plugin_evidence.fronts.cli.loopback import await_port, free_port

from ..loopback import running_bot
from .support import TOKEN

# The first server is the one in docs/operations.md. The second tells the bot nothing about the visitor.
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
  ssl_certificate certificate.pem; ssl_certificate_key key.pem;
  server {{
    listen 127.0.0.1:{documented} ssl;
    location /evidence {{
      proxy_pass http://127.0.0.1:{bot};
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-For $remote_addr;
      proxy_set_header X-Forwarded-Proto https;
      client_max_body_size 201m;
    }}
  }}
  server {{
    listen 127.0.0.1:{bare} ssl;
    location /evidence {{ proxy_pass http://127.0.0.1:{bot}; proxy_redirect off; }}
  }}
}}
"""
CERTIFY = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
BOTH = pytest.mark.parametrize("server", ["documented", "bare"])


@pytest.fixture(scope="module")
def browser_at(tmp_path_factory):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx or not shutil.which("openssl"):
        stop = pytest.fail if os.environ.get("EVIDENCE_TEST_PROXY") == "required" else pytest.skip
        stop("These tests need nginx and openssl (Debian: apt install nginx-light openssl).")
    folder = tmp_path_factory.mktemp("proxy")
    subprocess.run(["openssl", *CERTIFY.split()], cwd=folder, check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=folder / "certificate.pem")

    def open_(server, address="127.0.0.1"):
        origin, transport = f"https://127.0.0.1:{ports[server]}", httpx2.HTTPTransport(trust, local_address=address)
        client = httpx2.Client(base_url=origin, transport=transport, trust_env=False, follow_redirects=True, timeout=60)
        client.headers.update({"origin": origin, "sec-fetch-site": "same-origin"})
        return client

    with running_bot(folder, {"EVIDENCE_CONSOLE_TOKEN": TOKEN}) as bot:
        ports = {"documented": free_port(), "bare": free_port()}
        (folder / "nginx.conf").write_text(CONFIGURATION.format(bot=bot.port, **ports), "utf-8")
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as proxy:
            try:
                await_port(proxy, ports["bare"], folder / "error.log")
                yield open_
            finally:
                proxy.terminate()


def log_in(browser, token=TOKEN, **options):
    return browser.post("/evidence/login", data={"token": token}, **options)


@BOTH
def test_the_cookie_is_secure(browser_at, server):
    with browser_at(server) as browser:
        page = log_in(browser)
    assert "总览" in page.text
    assert "; Secure" in page.history[0].headers["set-cookie"]


@BOTH
def test_redirects_stay_on_the_proxy(browser_at, server):
    with browser_at(server) as browser:
        log_in(browser)
        for path in ("/evidence", "/evidence/import/?group=1"):
            assert browser.get(path, follow_redirects=False).headers["location"].startswith("/evidence/")
            page = browser.get(path)
            assert (page.status_code, page.url.scheme, page.url.port) == (200, "https", browser.base_url.port)


@BOTH
def test_a_form_passes_only_from_the_console_itself(browser_at, server):
    with browser_at(server) as browser:
        form = {"csrf": re.search(r'name="csrf" value="(.*?)"', log_in(browser).text)[1]}
        for site in ("cross-site", "same-site"):
            assert browser.post("/evidence/logout", data=form, headers={"sec-fetch-site": site}).status_code == 403
        assert browser.post("/evidence/logout", data=form).url.path == "/evidence/login"
        assert browser.get("/evidence/").url.path == "/evidence/login"


def test_a_large_upload_passes(browser_at):
    with browser_at("documented") as browser:
        form = {"csrf": re.search(r'name="csrf" value="(.*?)"', log_in(browser).text)[1]}
        page = browser.post("/evidence/import", data=form, files={"export": ("a.txt", b"x\n" * 2**20)})
    assert "导入 a.txt" in page.text


def test_wrong_tokens_block_only_the_address_that_sent_them(browser_at):
    with browser_at("documented", "127.0.0.2") as guesser, browser_at("documented", "127.0.0.3") as operator:
        claimed = [{"x-forwarded-for": f"127.0.1.{number}"} for number in range(6)]
        assert [log_in(guesser, "wrong", headers=headers).status_code for headers in claimed] == [401] * 5 + [429]
        assert log_in(operator).status_code == 200
