"""Fetch a link that a gateway gave, without letting it point the bot at the operator's own network."""

from __future__ import annotations

import asyncio
import hashlib
import ipaddress
import socket
import ssl
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

import aiofiles

from ..system.deferred import httpx2
from ..system.threads import in_thread

TOO_LARGE = "it is larger than EVIDENCE_FILE_MAX_BYTES"
_MAX_REDIRECTS = 5
_DEADLINE_SECONDS = 900
_GONE = (400, 401, 403, 404, 410)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class NotFetched(Exception):
    """`status` is one of the upload store's."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(cause)
        self.status = status


def is_allowed(address: str, host: str, port: int, listed: Collection[str]) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip)
    is_special = ip.is_multicast or ip.is_reserved or (isinstance(ip, ipaddress.IPv6Address) and ip.is_site_local)
    if (ip.is_global and not is_special) or host in listed or f"{host}:{port}" in listed:
        return True
    for network in listed:
        with suppress(ValueError):
            if ip in ipaddress.ip_network(network, strict=False):
                return True
    return False


async def download(
    link: str, target: Path, *, size: int, limit: int, private_hosts: Collection[str]
) -> tuple[str, int]:
    """Stream to `target`. Returns the content's SHA-256 and its size, which must equal `size` if that is known."""
    client = await in_thread(lambda: httpx2.AsyncClient(verify=_tls(), trust_env=False, timeout=30))
    try:
        async with client:
            digest, received = await asyncio.wait_for(
                _follow(client, link, target, min(size or limit, limit), private_hosts), _DEADLINE_SECONDS
            )
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise NotFetched("refused", "the link is malformed") from error
    except (httpx2.HTTPError, socket.gaierror, ssl.SSLError, asyncio.TimeoutError) as error:
        raise NotFetched("unreachable", type(error).__name__) from error
    if size and received != size:
        raise NotFetched("mismatch", f"{'more' if received > size else 'fewer'} than the {size} bytes announced came")
    if received > limit:
        raise NotFetched("oversized", TOO_LARGE)
    return digest, received


@cache
def _tls() -> ssl.SSLContext:
    context = httpx2.create_ssl_context(trust_env=False)
    context.set_ciphers("DEFAULT:@SECLEVEL=2")  # QQ's picture host has refused Python's shorter list.
    return context


async def _follow(
    client: httpx2.AsyncClient, link: str, target: Path, limit: int, listed: Collection[str]
) -> tuple[str, int]:
    url = httpx2.URL(link)
    for _ in range(_MAX_REDIRECTS + 1):
        # The request goes to the address that was checked, so that a second lookup cannot give another.
        pinned = url.copy_with(host=await _checked_address(url, listed))
        headers = {"Host": url.netloc.decode(), "Accept-Encoding": "identity"}
        async with client.stream("GET", pinned, headers=headers, extensions={"sni_hostname": url.host}) as response:
            if response.has_redirect_location:
                url = url.join(response.headers["Location"])
            elif response.status_code == 200:
                return await _save(response, target, limit)
            else:
                raise NotFetched(
                    "expired" if response.status_code in _GONE else "unreachable", f"HTTP {response.status_code}"
                )
    raise NotFetched("refused", "too many redirects")


async def _checked_address(url: httpx2.URL, listed: Collection[str]) -> str:
    port = url.port or (443 if url.scheme == "https" else 80)
    if url.scheme not in ("http", "https") or not url.host or not 0 < port < 2**16:
        raise NotFetched("refused", "only http and https links are fetched")
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host.decode(), port, type=socket.SOCK_STREAM)
    addresses = sorted({str(entry[4][0]) for entry in found}, key=lambda address: (":" in address, address))
    if not all(is_allowed(address, url.host, port, listed) for address in addresses):
        raise NotFetched("refused", f"{url.host} is a private address that EVIDENCE_FILE_PRIVATE_HOSTS does not list")
    return addresses[0]


async def _save(response: httpx2.Response, target: Path, limit: int) -> tuple[str, int]:
    """Stops as soon as more than `limit` bytes have come."""
    digest, received = hashlib.sha256(), 0
    async with aiofiles.open(target, "wb") as file:
        async for chunk in response.aiter_raw(2**18):
            received += len(chunk)
            if received > limit:
                break
            digest.update(chunk)
            await file.write(chunk)
    return digest.hexdigest(), received
