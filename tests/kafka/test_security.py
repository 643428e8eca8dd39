"""SASL, TLS and ACLs: what works, and what the monitor says of what does not."""

import ssl
import time

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from monitor.errors import InputError, RunError
from monitor.sources.kafka import source
from monitor.sources.kafka.confluent import admin as confluent_admin
from monitor.sources.kafka.kafka_python import connection as python_connection
from tests.kafka.cluster import PLAIN_PASSWORD, PLAIN_USER, done
from tests.kafka.events import NUMBERED, fault_of, numbered, scored_ids
from tests.servers import wait_for

SCRAM_USER, SCRAM_PASSWORD = "scram", "scram-secret"
USERS = {"PLAIN": PLAIN_USER, "SCRAM-SHA-512": SCRAM_USER, "mutual TLS": "CN=client"}
PYTHON_NAMES = {
    "security.protocol": "security_protocol",
    "sasl.mechanism": "sasl_mechanism",
    "sasl.username": "sasl_plain_username",
    "sasl.password": "sasl_plain_password",
    "ssl.ca.location": "ssl_cafile",
    "ssl.certificate.location": "ssl_certfile",
    "ssl.key.location": "ssl_keyfile",
}


@pytest.fixture(scope="module", autouse=True)
def scram_user(broker):
    credential = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
    user = UserScramCredentialUpsertion(SCRAM_USER, credential, SCRAM_PASSWORD.encode())
    done(broker.admin.alter_user_scram_credentials([user]))


@pytest.fixture
def secured(broker, client):
    """Gives the config for a way to log in, with some of its options changed."""

    def config(topic, login, changes=None):
        options = {"ssl.ca.location": broker.certificate("broker")[0]}
        if login == "mutual TLS":
            options |= {"security.protocol": "SSL"} | identity(broker, "client")
        else:
            options |= {"security.protocol": "SASL_SSL", "sasl.mechanism": login, "sasl.username": USERS[login]}
            options["sasl.password"] = PLAIN_PASSWORD if login == "PLAIN" else SCRAM_PASSWORD
        address = broker.nodes[0].addresses[options["security.protocol"]]
        options |= changes or {}
        if client == "kafka-python":
            options = {PYTHON_NAMES[name]: value for name, value in options.items()}
        return NUMBERED | {"source": broker.source(topic, client, bootstrap_servers=address, options=options)}

    return config


def identity(broker, name):
    certificate, key = broker.certificate(name)
    return {"ssl.certificate.location": certificate, "ssl.key.location": key}


def acl(kind, resource, name, login, operation):
    principal = f"User:{USERS[login]}"
    return kind(resource, name, ResourcePatternType.LITERAL, principal, "*", operation, AclPermissionType.ALLOW)


def allow(broker, resource, name, login="PLAIN", operation=AclOperation.READ):
    done(broker.admin.create_acls([acl(AclBinding, resource, name, login, operation)]))
    wait_for(lambda: broker.admin.describe_acls(acl(AclBindingFilter, resource, name, login, operation)).result(60))


def revoke(broker, resource, name):
    done(broker.admin.delete_acls([acl(AclBindingFilter, resource, name, "PLAIN", AclOperation.READ)]))


def readable_topic(broker, login="PLAIN"):
    topic = broker.topic()
    allow(broker, ResourceType.TOPIC, topic, login)
    allow(broker, ResourceType.GROUP, topic, login)
    broker.produce(topic, numbered(0, 10))
    return topic


@pytest.mark.parametrize("login", USERS)
def test_it_reads_commits_and_writes_with_the_least_rights(broker, secured, login, catch_up):
    topic, scores = readable_topic(broker, login), broker.topic()
    allow(broker, ResourceType.TOPIC, scores, login, AclOperation.WRITE)
    assert catch_up(secured(topic, login) | {"scores": {"topic": scores}}).events == {"scored": 10}
    assert broker.committed(topic) == len(broker.read(scores)) == 10


@pytest.mark.parametrize("login", ["PLAIN", "SCRAM-SHA-512"])
def test_a_wrong_password_is_named_and_not_shown(secured, login, catch_up, caplog):
    with pytest.raises(InputError, match=r"refuses the monitor.*Authentication failed") as refusal:
        catch_up(secured("unread", login, {"sasl.password": "hunter2"}))
    assert "hunter2" not in str(refusal.value) + caplog.text


@pytest.mark.parametrize("client", ["kafka-python"])
def test_a_wrong_password_is_named_when_the_broker_hangs_up_before_its_refusal_is_read(secured, catch_up, monkeypatch):
    receive = ssl.SSLSocket.recv

    def receive_late(*arguments):
        time.sleep(0.05)
        return receive(*arguments)

    monkeypatch.setattr(ssl.SSLSocket, "recv", receive_late)
    with pytest.raises(InputError, match=r"refuses the monitor.*Authentication failed"):
        catch_up(secured("unread", "PLAIN", {"sasl.password": "hunter2"}))


@pytest.fixture
def impatient(monkeypatch):
    """A failed handshake is tried again for as long as a broker that is down."""
    monkeypatch.setattr(source, "_CONNECT_SECONDS", 0)
    monkeypatch.setattr(confluent_admin, "_METADATA_SECONDS", (4,))
    monkeypatch.setitem(python_connection._SHARED, "bootstrap_timeout_ms", 4000)


def test_a_broker_that_is_not_trusted_is_named(broker, secured, catch_up, impatient):
    with pytest.raises(RunError, match="certificate verify failed"):
        catch_up(secured("unread", "PLAIN", {"ssl.ca.location": broker.certificate("stranger")[0]}))


def test_a_certificate_that_the_broker_does_not_trust_is_named(broker, secured, catch_up, impatient):
    with pytest.raises(RunError, match=r"(?i)certificate"):
        catch_up(secured("unread", "mutual TLS", identity(broker, "stranger")))


@pytest.mark.parametrize("resource", [ResourceType.TOPIC, ResourceType.GROUP], ids=["topic", "group"])
def test_a_missing_acl_is_named_at_the_start(broker, secured, catch_up, resource):
    topic = broker.topic()
    allow(broker, ResourceType.GROUP if resource == ResourceType.TOPIC else ResourceType.TOPIC, topic)
    with pytest.raises(InputError, match=rf"(?i)refuses the monitor.*{resource.name} ?authorization"):
        catch_up(secured(topic, "PLAIN"))


@pytest.mark.parametrize("may_describe", [False, True])
def test_a_revoked_acl_is_a_fault_until_it_is_granted_again(broker, secured, start, may_describe):
    topic = readable_topic(broker)
    if may_describe:  # then only a fetch finds out
        allow(broker, ResourceType.TOPIC, topic, operation=AclOperation.DESCRIBE)
    worker = start(secured(topic, "PLAIN"))
    worker.wait_until_taken(10)
    revoke(broker, ResourceType.TOPIC, topic)
    assert "authorization" in fault_of(worker).lower()
    assert not worker.status.ready

    allow(broker, ResourceType.TOPIC, topic)
    wait_for(lambda: worker.status.ready)  # with no message to show it
    broker.produce(topic, numbered(10, 20))
    worker.wait_until_taken(20)
    worker.stop()
    assert scored_ids() == list(range(20))


def test_a_revoked_group_is_a_fault_until_it_is_granted_again(broker, secured, start):
    topic = readable_topic(broker)
    config = secured(topic, "PLAIN")
    config["source"]["kafka"]["options"] |= broker.source(topic, config["source"]["kafka"]["client"])["kafka"][
        "options"
    ]
    worker = start(config)
    worker.wait_until_taken(10)
    revoke(broker, ResourceType.GROUP, topic)
    broker.produce(topic, numbered(10, 20))
    wait_for(lambda: "authorization" in fault_of(worker).lower())

    allow(broker, ResourceType.GROUP, topic)
    wait_for(lambda: worker.status.ready and broker.committed(topic) == 20)
    worker.stop()
    assert scored_ids() == list(range(20))
