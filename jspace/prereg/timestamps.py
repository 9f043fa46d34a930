"""RFC 3161 timestamps. Asking for one is the only use that sealing makes of the network."""

import hashlib
import http.client
import urllib.request
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from cryptography import x509
from rfc3161_client import (
    HashAlgorithm,
    TimestampRequestBuilder,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from jspace.errors import InputError, MalformedError, RunError
from jspace.prereg.attestations import MAX_ATTESTATION_BYTES

_TIMEOUT_SECONDS = 30

Roots = Sequence[x509.Certificate]


def request_timestamp(message: bytes, url: str) -> bytes:
    """The authority's reply. It is sent a hash of `message`, and nothing else."""
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"--timestamp takes an authority's http or https URL, and not {url!r}.")
    query = TimestampRequestBuilder(message, HashAlgorithm.SHA256).build()
    try:
        headers = {"Content-Type": "application/timestamp-query"}
        request = urllib.request.Request(url, query.as_bytes(), headers)
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            reply: bytes = response.read(MAX_ATTESTATION_BYTES)
        _check_receipt(message, reply, query.nonce)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise RunError(
            f"No usable timestamp came from {url}: {error}. "
            "Run the same command again, or name another authority."
        ) from None
    return reply


def stamped_time(message: bytes, reply: bytes, roots: Roots) -> datetime:
    """When `message` existed, by an authority that chains to one of `roots`."""
    try:
        response = decode_timestamp_response(reply)
        VerifierBuilder(roots=list(roots)).build().verify_message(response, message)
        return response.tst_info.gen_time
    except (VerificationError, ValueError, x509.InvalidVersion) as error:
        # OpenSSL's own reason is a page long.
        reason = str(error).split(": ")[0]
        raise MalformedError(f"is not a trusted timestamp of this document ({reason})") from None


def read_roots(path: Path) -> Roots:
    try:
        return x509.load_pem_x509_certificates(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the roots {path}: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"{path} holds no certificate in PEM form.") from None


def _check_receipt(message: bytes, reply: bytes, nonce: int | None) -> None:
    """A reply that an auditor could not use must be found out now, while another can be had."""
    try:
        response = decode_timestamp_response(reply)
        stamp, chain = response.tst_info, response.signed_data.certificates
    except ValueError as error:
        raise ValueError(f"it refused, or its reply cannot be parsed ({error})") from None
    if (stamp.message_imprint.message, stamp.nonce) != (hashlib.sha256(message).digest(), nonce):
        raise ValueError("its reply is to another request")
    if response.status or not chain:
        raise ValueError("its reply is not a plain grant with the authority's certificate")
    # The signature can be checked only up to a root, which not every authority sends.
    certificates = map(x509.load_der_x509_certificate, chain)
    if roots := [each for each in certificates if each.issuer == each.subject]:
        stamped_time(message, reply, roots)
