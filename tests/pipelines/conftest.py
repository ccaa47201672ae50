from tests.pipelines.lake.toy import toy  # noqa: F401
