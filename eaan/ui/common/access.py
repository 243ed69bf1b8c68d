"""Who may start jobs and name paths: only someone on this machine, who came straight to the server."""

import ipaddress
import sys
from collections.abc import Mapping
from urllib.parse import urlsplit

import streamlit as st

from eaan.errors import EaanError

_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip", "tailscale-")


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_direct(address: str | None, port: int, headers: Mapping[str, str], page: str | None = None) -> bool:
    """Whether a request came straight to a server that listens on loopback alone."""
    headers = {name.lower(): value for name, value in headers.items()}
    if not _is_loopback(address) or any(name.startswith(_PROXY_HEADERS) for name in headers):
        return False
    # A proxy can rewrite Host and Origin, but the page's own URL still names what the visitor typed.
    named = [prefix + headers[name] for name, prefix in (("host", "//"), ("origin", "")) if name in headers]
    try:
        urls = [urlsplit(url) for url in ([*named, page] if page else named)]
        return all(_is_loopback(url.hostname) and (url.port or 80) == port for url in urls)
    except ValueError:
        return False


def read_only() -> bool:
    address, port = st.get_option("server.address"), st.get_option("server.port")
    direct = is_direct(address, port, st.context.headers, st.context.url)
    return "--read-only" in sys.argv or not direct


def require_owner() -> None:
    if read_only():
        raise EaanError("This app is read-only. Run it on your own machine to train, evolve or add data.")
