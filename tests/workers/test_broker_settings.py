"""The broker that the settings name is the only one to get its password."""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rejoinder.errors import UserError
from rejoinder.settings.sections import WorkerSettings
from workers.runtime.wakeups import Waker, celery_app


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """For localhost, signed by itself, in one file with its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=broker")
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    file = tmp_path_factory.mktemp("tls") / "broker.pem"
    file.write_bytes(
        signed.public_bytes(pem) + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return file


def first_words(listener, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with listener:
        connection, _ = listener.accept()
    try:
        with context.wrap_socket(connection, server_side=True) as secured:
            return secured.recv(1_000)
    except OSError:
        return b""


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["rediss", "amqps"])
@pytest.mark.parametrize(
    ("host", "options", "is_trusted"),
    [
        ("localhost", "", False),
        ("localhost", "?ssl_cert_reqs=requird", False),
        ("127.0.0.1", "?ssl_ca_certs={}", False),
        ("localhost", "?ssl_ca_certs={}", True),
        ("127.0.0.1", "?ssl_ca_certs={}&ssl_check_hostname=false", True),
        ("localhost", "?ssl_cert_reqs=none", True),
    ],
)
def test_a_broker_hears_nothing_unless_it_is_trusted(
    certificate, scheme, host, options, is_trusted
):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(30)
    url = f"{scheme}://ann:sesame@{host}:{listener.getsockname()[1]}/0{options.format(certificate)}"
    with ThreadPoolExecutor() as threads:
        heard = threads.submit(first_words, listener, certificate)
        with pytest.raises(UserError) as refusal:
            Waker(WorkerSettings(broker_url=url)).check()
    assert bool(heard.result()) is is_trusted
    assert ("CERTIFICATE_VERIFY_FAILED" in str(refusal.value)) is not is_trusted


def test_celerys_own_variables_are_ignored(monkeypatch):
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        monkeypatch.setenv(f"CELERY_{name}", "redis://127.0.0.1:1/7")
    ours = "redis://127.0.0.1:2/0"
    conf = celery_app(WorkerSettings(broker_url=ours)).conf
    assert (conf.broker_read_url, conf.broker_write_url, conf.result_backend) == (ours, ours, None)
