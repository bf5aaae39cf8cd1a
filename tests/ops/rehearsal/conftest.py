from tests.ops.admin.test_alerts import chat  # noqa: F401
