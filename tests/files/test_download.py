"""Requests go only to servers that the tests start. Other addresses are only classified, never resolved or contacted."""

import hashlib

import pytest

from nonebot_plugin_evidence.files.download import NotFetched, download, is_allowed

from ..gateways import FileHost, Served


@pytest.fixture
def fetch(host, tmp_path):
    async def fetch_(link, size=0, limit=1000, listed=(host.address,)):
        try:
            return await download(link, tmp_path / "file", size=size, limit=limit, private_hosts=listed)
        except NotFetched as failure:
            return failure.status

    return fetch_


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.18.0.2", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("198.18.0.1", "255.255.255.255", "::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::1"),
    ],
)
def test_addresses_that_are_not_public_are_classed_as_refused(address):
    assert not is_allowed(address, "files.example", 80, ())


@pytest.mark.parametrize("address", ["93.184.216.34", "2402:4e00::1", "::ffff:93.184.216.34"])
def test_public_addresses_are_classed_as_allowed(address):
    assert is_allowed(address, "files.example", 80, ())


@pytest.mark.parametrize(
    ("listed", "allowed"),
    [
        *((listed, True) for listed in ("napcat", "napcat:3000", "172.18.0.2", "172.18.0.0/16")),
        *((listed, False) for listed in ("napcat:80", "cat", "172.19.0.0/16")),
    ],
)
def test_the_operator_lists_hosts_ports_or_networks(listed, allowed):
    assert is_allowed("172.18.0.2", "napcat", 3000, (listed,)) is allowed


async def test_redirects_are_followed_and_the_content_is_hashed(host, fetch, tmp_path):
    relative = host.link(Served(b"content")).removeprefix(f"http://{host.address}")
    assert await fetch(host.redirect(host.redirect(relative)), size=7) == (hashlib.sha256(b"content").hexdigest(), 7)
    assert (tmp_path / "file").read_bytes() == b"content"


async def test_an_unlisted_server_gets_no_request_directly_or_by_redirect(host, fetch):
    with FileHost() as unlisted:
        link = unlisted.link(served := Served(b"private"))
        assert await fetch(link, listed=()) == await fetch(link) == await fetch(host.redirect(link)) == "refused"
    assert not served.requests


async def test_only_http_is_fetched(host, fetch, tmp_path):
    (secret := tmp_path / "secret").write_bytes(b"secret")
    for link in (str(secret), secret.as_uri(), f"ftp://{host.address}/a", "http://", f"http://{host.address}x/", ""):
        assert await fetch(link) == "refused"
    for link in (secret.as_uri(), f"ftp://{host.address}/a"):
        assert await fetch(host.redirect(link)) == "refused"
    assert not (tmp_path / "file").exists()


async def test_a_redirect_loop_ends(host, fetch):
    link = host.link(served := Served(status=302))
    served.headers["Location"] = link
    assert await fetch(link) == "refused"


async def test_a_proxy_in_the_environment_is_not_used(host, fetch, monkeypatch):
    with FileHost() as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy.address}")
        monkeypatch.setenv("no_proxy", "")
        assert (await fetch(host.link(Served(b"content"))))[1] == 7


@pytest.mark.parametrize(
    ("served", "size", "status"),
    [
        (Served(b"x" * 9), 10, "mismatch"),
        (Served(b"x" * 11), 10, "mismatch"),
        (Served(b"x" * 5000), 10, "mismatch"),
        (Served(b"x" * 1001), 0, "oversized"),
        (Served(b"x" * 5, headers={"Content-Length": 10}), 0, "unreachable"),
        (Served(status=404), 10, "expired"),
        (Served(status=503), 10, "unreachable"),
    ],
)
async def test_a_failed_download_says_why(host, fetch, served, size, status):
    assert await fetch(host.link(served), size=size) == status
