"""The certificate that the daemon serves: the person's own, or one that it signs itself and renews."""

import hashlib
import ipaddress
import re
import socket
import ssl
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from daat_locus.config.home import write_atomically
from daat_locus.config.settings import DaemonSettings
from daat_locus.core.errors import Problem

# Apple's systems refuse a certificate that lasts more than 825 days.
LIFETIME, RENEW_BEFORE = timedelta(days=820), timedelta(days=30)
MOST_NAMES = 64
PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER


def fingerprints(pem: bytes) -> tuple[str, str]:
    """The SHA-256 of the certificate, and that of its public key, which outlasts a renewal."""
    certificate = x509.load_pem_x509_certificate(pem)
    key = certificate.public_key().public_bytes(DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return certificate.fingerprint(hashes.SHA256()).hex(), hashlib.sha256(key).hexdigest()


def public_part(pem: bytes) -> bytes:
    """The file may also hold the key."""
    return x509.load_pem_x509_certificate(pem).public_bytes(PEM)


def lan_addresses() -> list[str]:
    found = (
        entry.address for card in psutil.net_if_addrs().values() for entry in card if entry.family == socket.AF_INET
    )
    return [address for address in found if not ipaddress.ip_address(address).is_loopback]


class Certificate:
    def __init__(self, own_file: Path, settings: DaemonSettings) -> None:
        self._own_file, self._settings = own_file, settings
        self.refresh()

    def refresh(self) -> None:
        """Renew our own if it is due, or read the person's again."""
        settings = self._settings
        chain = settings.tls_certificate.expanduser() if settings.tls_certificate else self._own_file
        key = settings.tls_key.expanduser() if settings.tls_certificate and settings.tls_key else None
        try:
            if not settings.tls_certificate:
                self._renew()
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(chain, key)
            self.pem = public_part(chain.read_bytes())
        except (OSError, ValueError) as error:
            remedy = "Correct daemon.tls_certificate." if settings.tls_certificate else "Delete it to get a new one."
            raise Problem(f"The TLS files cannot be used ({chain}): {error}.", remedy) from error
        self.context = context

    def _renew(self) -> None:
        host = socket.gethostname().lower()
        hosts = ["localhost", "127.0.0.1", "::1", host, f"{host.partition('.')[0]}.local", *self._settings.names]
        hosts += lan_addresses() if self._settings.host in ("0.0.0.0", "::") else [self._settings.host]
        names = [name for name in map(_name, dict.fromkeys(hosts)) if name][:MOST_NAMES]
        if not self._own_file.exists():
            return write_atomically(self._own_file, _issue(ec.generate_private_key(ec.SECP256R1()), names))
        data, now = self._own_file.read_bytes(), datetime.now(UTC)
        old = x509.load_pem_x509_certificate(data)
        known = list(old.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
        if not (set(names) <= set(known) and old.not_valid_before_utc < now < old.not_valid_after_utc - RENEW_BEFORE):
            key = serialization.load_pem_private_key(data, None)
            assert isinstance(key, ec.EllipticCurvePrivateKey)
            # Old addresses stay, so that a laptop which moves between networks is not trusted anew each time.
            write_atomically(self._own_file, _issue(key, list(dict.fromkeys([*names, *known]))[:MOST_NAMES]))


def _name(host: str) -> x509.GeneralName | None:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host) if re.fullmatch(r"[A-Za-z0-9.-]+", host) else None


def _issue(key: ec.EllipticCurvePrivateKey, names: Sequence[x509.GeneralName]) -> bytes:
    """It cannot sign others, so trusting it lets the daemon pass for nothing but itself."""
    identifier, now = x509.SubjectKeyIdentifier.from_public_key(key.public_key()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"daat-locus {identifier.digest.hex()[:8]}")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(identifier, critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(PEM) + private
