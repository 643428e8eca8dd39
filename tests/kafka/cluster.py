"""Apache Kafka on loopback, from the jars that `make kafka` fetches."""

import base64
import contextlib
import random
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from tests.brokers import Broker
from tests.servers import wait_for

JARS = Path(__file__).parent / "target/dependency"
QUICK_JVM = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
PLAIN_USER, PLAIN_PASSWORD = "plain", "plain-secret"

_START_SECONDS = 180
_LISTENERS = ("PLAINTEXT", "SASL_SSL", "SSL")
_SETTINGS = {
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL",
    "auto.create.topics.enable": "false",
    # Whoever comes in plain text may do anything. The others need ACLs.
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
    "listener.name.sasl_ssl.plain.sasl.jaas.config": (
        f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{PLAIN_USER}="{PLAIN_PASSWORD}";'
    ),
    "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
        "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    ),
    "listener.name.ssl.ssl.client.auth": "required",
    "ssl.keystore.type": "PEM",
    "ssl.truststore.type": "PEM",
    # The rest makes it small, and quick to do what the tests wait for.
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 4_000_000,
    "log.cleaner.backoff.ms": 200,
    "log.retention.check.interval.ms": 500,
    "log.initial.task.delay.ms": 0,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "group.consumer.min.heartbeat.interval.ms": 200,
    "group.consumer.heartbeat.interval.ms": 200,
    "group.consumer.min.session.timeout.ms": 6000,
    "group.consumer.session.timeout.ms": 6000,
    "broker.heartbeat.interval.ms": 1000,
    "broker.session.timeout.ms": 6000,
}


_ports = iter(random.Random().sample(range(20_000, 32_000), 1000))


def _lasting_address():
    """Free, and below the ports that the system deals out, so that it stays free while its broker is down."""
    for port in _ports:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return f"127.0.0.1:{port}"
    raise OSError("no port is free")


class Node:
    """One broker's process. Its log is `broker.log` in its folder."""

    def __init__(self, number, folder, jvm):
        self.number = number
        self.folder = folder / f"node-{number}"
        self.folder.mkdir()
        self.addresses = {listener: _lasting_address() for listener in _LISTENERS}
        self._jvm = jvm
        self._process = None

    def configure(self, settings, controller):
        """The first node is the only controller, so that any of the others can be away at once."""
        is_controller = self.number == 1
        listeners = self.addresses | ({"CONTROLLER": controller} if is_controller else {})
        own = {
            "node.id": self.number,
            "process.roles": "broker,controller" if is_controller else "broker",
            "controller.quorum.voters": f"1@{controller}",
            "listeners": ",".join(f"{name}://{address}" for name, address in listeners.items()),
            "log.dirs": self.folder / "data",
        }
        lines = [f"{name}={value}\n" for name, value in (settings | own).items()]
        (self.folder / "server.properties").write_text("".join(lines))

    def format(self, cluster_id):
        return self._java("kafka.tools.StorageTool", "format", f"--cluster-id={cluster_id}", "-c", "server.properties")

    def start(self):
        self._process = self._java("kafka.Kafka", "server.properties")

    def wait_until_started(self):
        def has_started():
            assert self._process.poll() is None, self.log[-5000:]
            return "Kafka Server started" in self.log

        wait_for(has_started, _START_SECONDS)

    def stop(self):
        self._process.terminate()
        self._process.wait(_START_SECONDS)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    @property
    def log(self):
        return (self.folder / "broker.log").read_text()

    def _java(self, *arguments):
        with (self.folder / "broker.log").open("w") as log:
            command = ["java", *self._jvm, "-cp", f"{JARS}/*", *arguments]
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)


class Cluster(Broker):
    """It listens in plain text at `address`, and each node also for SASL over TLS and for mutual TLS."""

    def __init__(self, size=1, jvm=QUICK_JVM):
        assert any(JARS.glob("kafka_*.jar")), "Apache Kafka has not been fetched: run `make kafka`"
        with contextlib.ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kafka-")))
            self.nodes = [Node(number + 1, self.folder, jvm) for number in range(size)]
            for node in self.nodes:
                stack.callback(node.kill)
            self._set_up()
            self.start(*self.nodes)
            self._running = stack.pop_all()
        super().__init__(",".join(node.addresses["PLAINTEXT"] for node in self.nodes))
        self.admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 500})

    def start(self, *nodes):
        for node in nodes:
            node.start()
        for node in nodes:
            node.wait_until_started()

    def close(self):
        self._running.close()

    def certificate(self, name):
        """The files of a self-signed certificate for loopback, and of its key. The brokers trust `client`."""
        certificate, key = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        if not certificate.exists():
            kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
            subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
            command = ["openssl", "req", *kind, *subject, "-out", certificate, "-keyout", key]
            subprocess.run(command, check=True, capture_output=True)
        return str(certificate), str(key)

    def create(self, name, partitions, replicas=None, config=None):
        """`replicas` lists the nodes of each partition, its leader first. By default every node has each."""
        layout = {"replica_assignment": replicas} if replicas else {"replication_factor": len(self.nodes)}
        done(self.admin.create_topics([NewTopic(name, partitions, config=config or {}, **layout)]))
        wait_for(lambda: len(self.partitions(name)) == partitions)
        return name

    def configure(self, topic, config):
        entries = [ConfigEntry(*entry, incremental_operation=AlterConfigOpType.SET) for entry in config.items()]
        done(self.admin.incremental_alter_configs([ConfigResource("topic", topic, incremental_configs=entries)]))

    def delete(self, topic):
        done(self.admin.delete_topics([topic]))
        wait_for(lambda: not self.partitions(topic))

    def partitions(self, topic):
        """Each with its `leader` and `isrs`; none while the cluster does not answer."""
        with contextlib.suppress(KafkaException):
            return list(self.admin.list_topics(topic, timeout=5).topics[topic].partitions.values())
        return []

    def _create(self, name, partitions):
        self.create(name, partitions)

    def _set_up(self):
        keystore = self.folder / "keystore.pem"
        keystore.write_text("".join(Path(file).read_text() for file in self.certificate("broker")))
        settings = _SETTINGS | {
            "ssl.keystore.location": keystore,
            "ssl.truststore.location": self.certificate("client")[0],
            "offsets.topic.replication.factor": len(self.nodes),
            "transaction.state.log.replication.factor": len(self.nodes),
        }
        controller = _lasting_address()
        for node in self.nodes:
            node.configure(settings, controller)
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        formatting = {node: node.format(cluster_id) for node in self.nodes}
        for node, process in formatting.items():
            assert process.wait() == 0, node.log


def done(futures):
    """The results of an admin request."""
    return [future.result(60) for future in futures.values()]
