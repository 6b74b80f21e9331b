"""Long work, cut into shards that run in this process or on Celery workers."""
