"""SSH signatures: made by `ssh-keygen -Y sign`, and verified in this process."""

import struct
import subprocess
from collections.abc import Mapping
from pathlib import Path

from sshsig.allowed_signers import AllowedSigner
from sshsig.ssh_public_key import PublicKey
from sshsig.sshsig import InvalidSignature, check_signature

from jspace.errors import InputError, MalformedError

# So that a signature made for git, or for a file, cannot be passed off as one of a seal.
NAMESPACE = "jspace-seal"
_KEY_TYPES = "only Ed25519 and RSA keys can be verified"

Signers = Mapping[PublicKey, str]  # each key's principals


def sign(message: bytes, key: Path) -> bytes:
    command = ["ssh-keygen", "-Y", "sign", "-n", NAMESPACE, "-f", str(key.absolute())]
    try:
        done = subprocess.run(command, input=message, capture_output=True, check=False)
    except OSError as error:
        raise InputError(f"--sign needs OpenSSH's ssh-keygen: {error.strerror}.") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip()
        raise InputError(f"ssh-keygen could not sign with {key}: {reason}")
    try:
        signing_key(message, done.stdout)
    except MalformedError as error:
        raise InputError(f"The signature made with {key} {error}. Use another key.") from None
    return done.stdout


def signing_key(message: bytes, signature: bytes) -> PublicKey:
    """The key that made a valid signature of `message`, whoever it belongs to."""
    try:
        return check_signature(message, signature, NAMESPACE)
    except NotImplementedError:
        raise MalformedError(f"is of an unsupported kind; {_KEY_TYPES}") from None
    except (InvalidSignature, ValueError, TypeError, struct.error):
        raise MalformedError(f"is not a valid {NAMESPACE} signature of this document") from None


def read_signers(path: Path) -> Signers:
    """The keys of an OpenSSH allowed-signers file that may sign seals."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the signers file {path}: {error}") from None
    signers = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            try:
                signers.update(_allowed(line))
            except NotImplementedError:
                raise InputError(f"{path} line {number}: {_KEY_TYPES}.") from None
            except (ValueError, IndexError, struct.error) as error:
                raise InputError(
                    f"{path} line {number}: {error}. A line reads: NAME ssh-ed25519 KEY"
                ) from None
    return signers


def _allowed(line: str) -> dict[PublicKey, str]:
    if line.startswith("ssh-"):
        raise ValueError("it has no name before the key")
    entry = AllowedSigner.parse(line)
    options = dict(entry.options or {})
    namespaces = options.pop("namespaces", NAMESPACE)
    # To pass over an option would be to trust a key further than its line says.
    if options:
        raise ValueError(f"the option {min(options)} is not supported")
    if namespaces != "*" and set(namespaces) & set("*?!"):
        raise ValueError("patterns in namespaces are not supported")
    if not {NAMESPACE, "*"} & set(namespaces.split(",")):
        return {}
    return {PublicKey.from_openssh_str(f"{entry.key_type} {entry.base64_key}"): entry.principals}
