"""What each preset chooses where the config is silent."""

from monitor.config.presets.metrics import METRICS
from monitor.config.presets.records import RECORDS
from monitor.config.presets.transactions import TRANSACTIONS

PRESETS = {"transactions": TRANSACTIONS, "metrics": METRICS, "records": RECORDS}
