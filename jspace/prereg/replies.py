"""Reading a timestamp authority's reply, as real authorities send it.

rfc3161-client reads only strict DER, in which the members of a set are sorted. CMS (RFC 5652) asks
that only of what is signed, and many authorities list their certificates from leaf to root. So the
unsigned envelope is encoded again before it is read. What the authority signed passes through as
opaque bytes, and the stored reply is always the one that it sent.
"""

from typing import Any

from pyasn1.codec.ber import decoder  # type: ignore[import-untyped]
from pyasn1.codec.der import encoder  # type: ignore[import-untyped]
from pyasn1.type import constraint, namedtype, tag, univ  # type: ignore[import-untyped]
from rfc3161_client import TimeStampResponse, decode_timestamp_response

_MAX_LOOSE_BYTES = 1 << 16  # real replies are under 10 kB, and pyasn1 is slow on a megabyte
_X509 = b"\x30"  # a SEQUENCE; the other kinds of certificate have tags of their own


def _sequence(*optional: str, **fields: Any) -> Any:
    named = [
        (namedtype.OptionalNamedType if name in optional else namedtype.NamedType)(name, kind)
        for name, kind in fields.items()
    ]
    return univ.Sequence(componentType=namedtype.NamedTypes(*named))


def _tag(number: int) -> Any:
    return tag.Tag(tag.tagClassContext, tag.tagFormatConstructed, number)


# To sort a set, the encoder pads each member to the longest, so their number needs a limit.
_SET = univ.SetOf(componentType=univ.Any(), subtypeSpec=constraint.ValueSizeConstraint(0, 100))
_SIGNED_DATA = _sequence(
    "certificates",
    "revocations",
    version=univ.Integer(),
    digests=_SET,
    content=univ.Any(),
    certificates=_SET.subtype(implicitTag=_tag(0)),
    revocations=_SET.subtype(implicitTag=_tag(1)),
    signers=_SET,
)
_TOKEN = _sequence(kind=univ.ObjectIdentifier(), data=_SIGNED_DATA.subtype(explicitTag=_tag(0)))
_REPLY = _sequence(status=univ.Any(), token=_TOKEN)


def decode_reply(reply: bytes) -> TimeStampResponse:
    """Damaged bytes raise whatever the two parsers happen to raise."""
    if len(reply) > _MAX_LOOSE_BYTES:
        return decode_timestamp_response(reply)
    envelope, rest = decoder.decode(reply, asn1Spec=_REPLY)
    data = envelope["token"]["data"]
    # Some authorities add an attribute certificate, which OpenSSL's PKCS #7 cannot read.
    chain = [each for each in data["certificates"] if bytes(each).startswith(_X509)]
    data["certificates"].clear().extend(chain)
    data["revocations"].clear()  # they are never consulted
    return decode_timestamp_response(encoder.encode(envelope) + rest)
