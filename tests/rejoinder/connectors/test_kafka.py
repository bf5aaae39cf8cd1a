import subprocess
import threading

import pytest
from pydantic import ValidationError

from benchmarks.streaming.audit import read_topic
from ops.deploy.services import Kafka, free_port
from ops.deploy.services.install import java
from rejoinder.connectors.kafka import KafkaUnreachableError, Message, Publisher, open_consumer
from rejoinder.errors import UserError
from rejoinder.settings.sections import KafkaSettings
from tests.support.services import eventually, installed

pytestmark = pytest.mark.slow

LOGIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_ann="sesame";'


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """Settings for a broker's listener that demands TLS and a password."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    keytool = installed(java).resolve().with_name("keytool")
    for action in (
        "-genkeypair -keyalg EC -dname CN=broker -ext san=ip:127.0.0.1",
        "-exportcert -rfc -file ca.pem",
    ):
        command = [keytool, *f"{action} -keystore keys.p12 -storepass password".split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    properties = {
        "ssl.keystore.location": folder / "keys.p12",
        "ssl.keystore.password": "password",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": LOGIN,
    }
    with installed(Kafka, {"SASL_SSL": port}, properties):
        yield {
            "servers": f"127.0.0.1:{port}",
            "tls": True,
            "ca_file": folder / "ca.pem",
            "sasl_mechanism": "PLAIN",
            "username": "ann",
            "password": "sesame",
            "timeout_seconds": 30,
        }


def test_a_message_crosses_tls_and_sasl(secure):
    settings = KafkaSettings(**secure)
    with Publisher(settings) as publisher:
        assert publisher.send([Message(settings.reviews_topic, b"key", b"value")]) == [None]
    consumer = open_consumer(settings)
    [[message]] = eventually(lambda: consumer.poll(500)).values()
    consumer.close()
    assert message.value == b"value"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [({"password": "guess"}, "Authentication"), ({"ca_file": None}, "CERTIFICATE_VERIFY_FAILED")],
)
def test_a_wrong_password_or_an_untrusted_broker_is_refused(secure, mistake, cause):
    with pytest.raises(KafkaUnreachableError, match=cause):
        open_consumer(KafkaSettings(**secure | mistake | {"timeout_seconds": 3}))


def test_a_missing_certificate_is_named(tmp_path):
    settings = KafkaSettings(servers="127.0.0.1:1", tls=True, ca_file=tmp_path / "absent.pem")
    with pytest.raises(UserError, match="ca_file"):
        open_consumer(settings)


def test_messages_arrive_with_their_keys_and_headers(kafka_settings):
    topic = kafka_settings.replies_topic
    with Publisher(kafka_settings) as publisher:
        assert publisher.send([Message(topic, b"k", b"v", {"name": "é"})]) == [None]
    [message] = read_topic(kafka_settings, topic)
    assert (message.key, message.value, message.headers) == (b"k", b"v", [("name", "é".encode())])


def test_a_broker_that_goes_away_fails_the_messages_and_leaks_no_thread():
    with installed(Kafka) as server:
        threads = set(threading.enumerate())
        publisher = Publisher(KafkaSettings(servers=server.url, timeout_seconds=1))
        eventually(lambda: publisher.send([Message("topic", None, b"0")]) == [None])
        server.crash()
        for _ in ("while connected", "while connecting"):
            problems = publisher.send([Message("topic", None, b"1"), Message("topic", None, b"2")])
            assert [bool(problem) for problem in problems] == [True, True]
        eventually(lambda: set(threading.enumerate()) <= threads, seconds=20)


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ({"servers": "kafka://broker"}, "HOST:PORT"),
        ({"username": "ann"}, "together"),
        ({"ca_file": "ca.pem"}, "tls = true"),
        ({"dead_letters_topic": "rejoinder.reviews"}, "must differ"),
    ],
)
def test_inconsistent_settings_are_refused(written, complaint):
    with pytest.raises(ValidationError, match=complaint):
        KafkaSettings(**written)
