"""Downloading one file, from a server that may be busy."""

import hashlib
import uuid
from functools import cache
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from bayesnp.base.atomic import when_free

TIMEOUT_SECONDS = (5.0, 10.0)  # to connect, and between bytes
# A busy server is tried after 0, 1, 2, 4 and 8 s, or when its Retry-After says. The
# first retry is at once, so a machine that is offline does not wait.
RETRY = Retry(
    total=5,
    connect=1,
    read=2,
    other=1,
    backoff_factor=0.5,
    status_forcelist=(408, 429, 500, 502, 503, 504),
)


class WrongFileError(OSError):
    """The server sent something other than the file."""


#: Failures that concern one file, and say nothing of the next.
REFUSALS = (requests.HTTPError, WrongFileError)


def save(url: str, path: Path, *, sha256: str) -> None:
    """Put the whole file at ``path``, with the umask's mode, or raise an OSError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    response = _session().get(url, timeout=TIMEOUT_SECONDS)
    response.raise_for_status()
    if (found := hashlib.sha256(response.content).hexdigest()) != sha256:
        raise WrongFileError(f"its SHA-256 is {found}, and should be {sha256}")
    # Another process may be saving the same file, and tempfile's would be private.
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        draft.write_bytes(response.content)
        when_free(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


@cache
def _session() -> requests.Session:
    """Return the session whose connection all downloads share."""
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=RETRY))
    return session
