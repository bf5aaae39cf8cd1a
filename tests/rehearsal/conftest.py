from tests.cli.conftest import rejoinder  # noqa: F401
from tests.desk.admin.test_alerts import chat  # noqa: F401
from tests.ledger.conftest import decide, deliver, ledger, open_ledger, url  # noqa: F401
from tests.streaming.conftest import command, open_cluster, receiver  # noqa: F401
